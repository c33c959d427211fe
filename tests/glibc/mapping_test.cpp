// Segments, relocations, and files that are no sound library.
#include <unistd.h>

#include <cstring>
#include <span>

#include "glibc/scenario.h"
#include "glibc/synthetic.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Mapping);

std::string sampler(const std::string& variant) { return elf_fixture("link_options/lib" + variant + ".so"); }

Elf64_Ehdr& header_of(std::string& file) { return *reinterpret_cast<Elf64_Ehdr*>(file.data()); }

Elf64_Phdr* segments_of(std::string& file) {
  return reinterpret_cast<Elf64_Phdr*>(file.data() + header_of(file).e_phoff);
}

// Ends the file with its last segment, as sstrip does.
std::string without_sections(std::string file) {
  Elf64_Ehdr& header = header_of(file);
  header.e_shoff = header.e_shnum = header.e_shstrndx = header.e_shentsize = 0;
  uint64_t end = 0;
  for (int i = 0; i < header.e_phnum; ++i) {
    end = std::max(end, segments_of(file)[i].p_offset + segments_of(file)[i].p_filesz);
  }
  return file.substr(0, end);
}

SCENARIO(Mapping, OutputOfEveryLinkerWithAndWithoutSectionHeaders) {
  const TemporaryFolder folder;
  for (const std::string linker : {"bfd", "gold", "lld", "mold"}) {
    SCOPED_TRACE(linker);
    EXPECT_EQ(Library(loader, sampler(linker)).check(), "ok");
    EXPECT_EQ(Library(loader, folder.write(linker, without_sections(read_file(sampler(linker))))).check(), "ok");
  }
}

// patchelf also moves the table, and leaves other headers between the loadable ones.
SCENARIO(Mapping, ManyProgramHeadersWithTheLoadableOnesApart) {
  std::string file = read_file(sampler("small_pages"));
  std::vector<Elf64_Phdr> headers;
  for (const Elf64_Phdr& header : std::span(segments_of(file), header_of(file).e_phnum)) {
    if (header.p_type == PT_LOAD && !headers.empty()) {
      const uint64_t page = header.p_vaddr - header.p_vaddr % getpagesize();
      headers.insert(headers.end(), 8, Elf64_Phdr{});
      headers.push_back({PT_LOAD, PF_R, 0, page, page, 0, 0, header.p_align});
    }
    headers.push_back(header);
  }
  file.resize((file.size() + 7) / 8 * 8);
  header_of(file).e_phoff = file.size();
  header_of(file).e_phnum = static_cast<uint16_t>(headers.size());
  file.append(reinterpret_cast<const char*>(headers.data()), headers.size() * sizeof(Elf64_Phdr));
  if (getpagesize() != 4096 && !loader.is_dlgraft()) return;  // glibc takes no segments that share a page
  const TemporaryFolder folder;
  EXPECT_EQ(Library(loader, folder.write("libapart.so", file)).check(), "ok");
}

SCENARIO(Mapping, ALargeTableBetweenRelocationsStaysShared) {
  const Library library(loader, elf_fixture("large_table/libtable.so"));
  EXPECT_EQ(library.check(), "ok");
  EXPECT_LT(private_kib_at(library.call<const void*>("middle_of_table")), 2048U);
}

SCENARIO(Mapping, UnusualLinkOptions) {
  for (const char* variant : {"sysv_hash", "bind_now", "unsorted", "low_base", "high_base", "read_only_dynamic"}) {
    SCOPED_TRACE(variant);
    EXPECT_EQ(Library(loader, sampler(variant)).check(), "ok");
  }
}

SCENARIO(Mapping, PackedRelativeRelocations) {
  // GNU ld packs them for x86-64 alone.
  if (own_machine() == EM_X86_64) {
    EXPECT_EQ(Library(loader, sampler("relr_bfd")).check(), "ok");
  }
  for (const char* variant : {"relr_lld", "relr_mold"}) {
    SCOPED_TRACE(variant);
    const bool is_marked = read_file(sampler(variant)).find("GLIBC_ABI_DT_RELR") != std::string::npos;
    if (is_marked || loader.has(Difference::relr_needs_no_marker_version)) {
      EXPECT_EQ(Library(loader, sampler(variant)).check(), "ok");
    }
  }
}

SCENARIO(Mapping, SegmentsAlignedToLessThanAPage) {
  if (getpagesize() == 4096 || loader.has(Difference::segments_need_no_page_alignment)) {
    EXPECT_EQ(Library(loader, sampler("small_pages")).check(), "ok");
  }
  if (loader.has(Difference::segments_need_no_page_alignment)) {
    EXPECT_EQ(Library(loader, sampler("tiny_pages")).check(), "ok");
  } else {
    EXPECT_CONTAINS(loader.refusal(sampler("tiny_pages")), "aligned");
  }
}

SCENARIO(Mapping, ProgramHeadersAtTheEndOfTheFile) {
  const TemporaryFolder folder;
  std::string file = read_file(sampler("bfd"));
  const std::string headers = file.substr(header_of(file).e_phoff, header_of(file).e_phnum * sizeof(Elf64_Phdr));
  file.resize(1 << 20);
  header_of(file).e_phoff = file.size();
  EXPECT_EQ(Library(loader, folder.write("libmoved.so", file + headers)).check(), "ok");
}

SCENARIO(Mapping, SegmentAlignmentAboveThePageSize) {
  const Library library(loader, elf_fixture("segment_alignment/libaligned.so"));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(library.address("aligned")) % (1 << 21), 0U);
  EXPECT_TRUE(is_writable(library.address("aligned")));
}

SCENARIO(Mapping, CodeAndRelroAreReadOnly) {
  const Library library(loader, sampler("bfd"));
  EXPECT_TRUE(is_writable(library.address("exported")));
  for (const char* name : {"check", "sealed"}) {
    EXPECT_TRUE(is_readable(library.address(name))) << name;
    EXPECT_FALSE(is_writable(library.address(name))) << name;
  }
}

SCENARIO(Mapping, TextRelocationsLeaveTheCodeReadOnly) {
  const Library library(loader, elf_fixture("text_relocations/libtext.so"));
  EXPECT_EQ(library.variable<void*>("pointer_in_code"), library.address("target"));
  EXPECT_EQ(library.call("read_target"), 21);
  EXPECT_FALSE(is_writable(library.address("pointer_in_code")));
}

SCENARIO(Mapping, LibraryThatAsksForAnExecutableStack) {
  const auto stack_is_executable = [] {
    const std::string maps = read_file("/proc/self/maps");
    const size_t line = maps.rfind('\n', maps.find("[stack]")) + 1;
    return maps[maps.find(' ', line) + 3] == 'x';
  };
  const bool before = stack_is_executable();
  if (loader.has(Difference::stack_never_becomes_executable)) {
    EXPECT_EQ(Library(loader, elf_fixture("executable_stack/libstack.so")).call("answer"), 42);
    EXPECT_EQ(stack_is_executable(), before);
  } else if (loader.refusal(elf_fixture("executable_stack/libstack.so")).empty() && !is_emulated()) {
    EXPECT_TRUE(stack_is_executable());
  }
}

SCENARIO(Mapping, TheSystemLoadersList) {
  const Library library(loader, sampler("bfd"));
  const auto is_sampler = [](dl_phdr_info* info, size_t, void*) -> int { return info->dlpi_name == sampler("bfd"); };
  const bool is_listed = !loader.has(Difference::absent_from_the_system_loaders_list);
  Dl_info info;
  EXPECT_EQ(dl_iterate_phdr(is_sampler, nullptr) != 0, is_listed);
  EXPECT_EQ(dladdr(library.address("check"), &info) != 0, is_listed);
  EXPECT_EQ(System::loader.is_loaded(sampler("bfd")), is_listed);
}

SCENARIO(Mapping, RelocationTypesThatCompilersRarelyAskFor) {
  enum Base { nothing, symbol, distance, size };
  struct Row {
    uint16_t machine;
    uint32_t type;
    size_t width;
    Base base;
    bool glibc_has_it;
  };
  const Row rows[] = {
      {EM_X86_64, R_X86_64_NONE, 0, nothing, true},       {EM_X86_64, R_X86_64_64, 8, symbol, true},
      {EM_X86_64, R_X86_64_PC32, 4, distance, true},      {EM_X86_64, R_X86_64_SIZE32, 4, size, true},
      {EM_X86_64, R_X86_64_SIZE64, 8, size, true},        {EM_X86_64, R_X86_64_PC64, 8, distance, false},
      {EM_X86_64, R_X86_64_PC16, 2, distance, false},     {EM_X86_64, R_X86_64_PC8, 1, distance, false},
      {EM_AARCH64, R_AARCH64_NONE, 0, nothing, true},     {EM_AARCH64, R_AARCH64_ABS64, 8, symbol, true},
      {EM_AARCH64, R_AARCH64_GLOB_DAT, 8, symbol, true},  {EM_AARCH64, R_AARCH64_JUMP_SLOT, 8, symbol, true},
      {EM_AARCH64, R_AARCH64_PREL64, 8, distance, false}, {EM_AARCH64, R_AARCH64_PREL32, 4, distance, false},
      {EM_AARCH64, R_AARCH64_PREL16, 2, distance, false}};
  constexpr int64_t addend = 3;
  const TemporaryFolder folder;
  for (const Row& row : rows) {
    if (row.machine != own_machine()) continue;
    SCOPED_TRACE(row.type);
    const std::string file = SyntheticLibrary("lib" + std::to_string(row.type) + ".so")
                                 .defines("target", "twelve long")
                                 .refers("slot", "target", STB_GLOBAL, row.type, addend)
                                 .write(folder);
    if (!row.glibc_has_it && !loader.has(Difference::more_relocation_types)) {
      EXPECT_CONTAINS(loader.refusal(file), "unexpected reloc type");
      continue;
    }
    const Library library(loader, file);
    const auto target = reinterpret_cast<uint64_t>(library.address("target"));
    const uint64_t bases[] = {0, target, target - reinterpret_cast<uint64_t>(library.address("slot")), 12};
    const uint64_t value = bases[row.base] + addend;
    uint64_t expected = 0;
    std::memcpy(&expected, &value, row.width);
    EXPECT_EQ(library.variable<uint64_t>("slot"), expected);
  }
}

SCENARIO(Mapping, NarrowRelocationAgainstASmallAddress) {
  const TemporaryFolder folder;
  const bool is_x86 = own_machine() == EM_X86_64;
  const std::string file = SyntheticLibrary("libnarrow.so")
                               .needs(elf_fixture("symbol_binding/libplain.so"))
                               .refers("slot", "absolute", STB_GLOBAL, is_x86 ? R_X86_64_32 : R_AARCH64_ABS32, 1)
                               .write(folder);
  EXPECT_EQ(Library(loader, file).variable<uint64_t>("slot"), 0x1235U);
}

SCENARIO(Mapping, WhatIsNoLibraryIsRefusedByName) {
  const TemporaryFolder folder;
  const std::string sound = read_file(sampler("bfd"));
  const auto altered = [&](auto change) {
    std::string file = sound;
    change(header_of(file));
    return file;
  };
  const std::string files[] = {
      folder.write("empty.so", ""),
      folder.write("script.so", "/* GNU ld script */\nGROUP ( libz.so.1 )\n" + std::string(100, ' ')),
      folder.write("header_only.so", sound.substr(0, sizeof(Elf64_Ehdr))),
      folder.write("narrow.so", altered([](Elf64_Ehdr& header) { header.e_ident[EI_CLASS] = ELFCLASS32; })),
      folder.write("big_endian.so", altered([](Elf64_Ehdr& header) { header.e_ident[EI_DATA] = ELFDATA2MSB; })),
      folder.write("risc_v.so", altered([](Elf64_Ehdr& header) { header.e_machine = EM_RISCV; })),
      folder.write("object.so", altered([](Elf64_Ehdr& header) { header.e_type = ET_REL; })),
      folder.write("no_segments.so", altered([](Elf64_Ehdr& header) { header.e_phnum = 0; })),
      SyntheticLibrary("no_open.so").with_tag(DT_FLAGS_1, DF_1_NOOPEN).write(folder),
      SyntheticLibrary("unknown_relocation.so").relocates(SyntheticLibrary::data_start, 250).write(folder),
      elf_fixture("hosts/c_host_shared"),
      elf_fixture("hosts/cxx_host_fixed_address"),
      folder.path(),
      folder / "absent.so"};
  for (const std::string& file : files) EXPECT_CONTAINS(loader.refusal(file), file);
}

// glibc trusts these, and crashes on most.
SCENARIO(Mapping, DamageIsRefusedAndLeavesNoTrace) {
  const TemporaryFolder folder;
  const auto note_initializer = [] { ADD_FAILURE() << "an initialiser ran"; };
  const std::string sound = SyntheticLibrary("libsound.so").with_routines(note_initializer, nullptr).write(folder);
  int count = 0;
  const auto user = [&] { return SyntheticLibrary("lib" + std::to_string(++count) + ".so").needs(sound); };
  constexpr uint64_t far = uint64_t{1} << 40;
  std::vector<std::string> files{user().refers("slot", "defined_nowhere").write(folder),
                                 user().needs("libabsent.so").write(folder)};
  if (loader.has(Difference::damaged_images_are_refused)) {
    for (const int64_t tag : {DT_STRTAB, DT_SYMTAB, DT_GNU_HASH, DT_RELASZ, DT_NEEDED, DT_SONAME, DT_INIT, DT_VERDEF,
                              DT_VERNEED, DT_VERSYM, DT_RELAENT}) {
      files.push_back(user().with_tag(tag, far).write(folder));
    }
    files.push_back(user().relocates(far, absolute_relocation()).write(folder));
    files.push_back(user().with_tag(DT_INIT_ARRAY, far).with_tag(DT_INIT_ARRAYSZ, 8).write(folder));
    files.push_back(folder.write("cut_short.so", read_file(sampler("bfd")).substr(0, 2000)));
  }
  const int first_free_descriptor = dup(0);
  close(first_free_descriptor);
  for (const std::string& file : files) {
    EXPECT_NE(loader.refusal(file), "") << file;
    EXPECT_FALSE(loader.is_loaded(sound)) << file;
  }
  EXPECT_LACKS(read_file("/proc/self/maps"), folder.path());
  EXPECT_EQ(dup(0), first_free_descriptor);
}

}  // namespace
}  // namespace dlgraft::test
