// What programs read from the loader and rely on: its phrases, its structures and its names for addresses.
#include <execinfo.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cstring>
#include <span>
#include <sstream>

#include "glibc/scenario.h"
#include "glibc/synthetic.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Answers);

SCENARIO(Answers, DlerrorStartsWithGlibcsPhrase) {
  const TemporaryFolder folder;
  const auto expect_phrase = [&](const std::string& file, const std::string& start) {
    EXPECT_EQ(loader.refusal(file).substr(0, start.size()), start);
  };
  const auto expect_of_file = [&](const std::string& bytes, const std::string& phrase) {
    static int files = 0;
    const std::string path = folder.write(std::to_string(++files), bytes);
    expect_phrase(path, path + ": " + phrase);
  };
  const auto changed = [](size_t offset, char value) {
    return SyntheticLibrary("").bytes().replace(offset, 1, 1, value);
  };
  const std::string not_found = ": cannot open shared object file: No such file or directory";
  expect_phrase("libabsent.so", "libabsent.so" + not_found);
  expect_phrase(folder / "absent", folder / "absent" + not_found);
  expect_phrase(SyntheticLibrary("user").needs("libabsent.so").write(folder), "libabsent.so" + not_found);
  expect_phrase(folder.path(), folder.path() + ": cannot read file data");
  expect_of_file("", "file too short");
  expect_of_file(std::string(200, 'x'), "invalid ELF header");
  expect_of_file(changed(EI_CLASS, ELFCLASS32), "wrong ELF class: ELFCLASS32");
  expect_of_file(changed(EI_OSABI, ELFOSABI_FREEBSD), "ELF file OS ABI invalid");
  expect_of_file(changed(offsetof(Elf64_Ehdr, e_type), ET_REL), "only ET_DYN and ET_EXEC can be loaded");
  expect_of_file(changed(offsetof(Elf64_Ehdr, e_type), ET_EXEC), "cannot dynamically load executable");
  expect_of_file(SyntheticLibrary("").with_tag(DT_FLAGS_1, DF_1_PIE).bytes(),
                 "cannot dynamically load position-independent executable");
  expect_of_file(SyntheticLibrary("").with_tag(DT_FLAGS_1, DF_1_NOOPEN).bytes(), "shared object cannot be dlopen()ed");
  const std::string unbound = SyntheticLibrary("unbound").refers("slot", "_ZN1a1bEi").write(folder);
  const std::string message = loader.refusal(SyntheticLibrary("above").needs(unbound).write(folder));
  EXPECT_EQ(message.substr(0, message.find('\n')), unbound + ": undefined symbol: _ZN1a1bEi");

  const std::string large = elf_fixture("tls_models/libinitial_exec_large.so");
  expect_phrase(large, large + ": cannot allocate memory in static TLS block");
  const std::string old_provider = elf_fixture("symbol_versions/release1/libprovider.so");
  const Library provider(loader, old_provider);
  expect_phrase(elf_fixture("symbol_versions/libuser2.so"), old_provider + ": version `");
  EXPECT_EQ(loader.find(RTLD_DEFAULT, "absent"), nullptr);
  EXPECT_EQ(loader.last_error(), program_invocation_name + std::string(": undefined symbol: absent"));
}

SCENARIO(Answers, LazyWeakFunctionBindsAtItsFirstCall) {
  void* const user = loader.must_open(elf_fixture("lazy_binding/libweak_caller.so"), RTLD_LAZY);
  loader.must_open(elf_fixture("lazy_binding/libcaller.so"), RTLD_LAZY | RTLD_GLOBAL);
  EXPECT_EQ(reinterpret_cast<int (*)()>(loader.find(user, "call_weak"))(), 2);
}

// Each entry's tag, and its value with a star if the bias has been added.
std::string dynamic_section(const Loader& loader, const std::string& file) {
  link_map* map = nullptr;
  loader.info(loader.must_open(file), RTLD_DI_LINKMAP, &map);
  std::ostringstream text;
  for (const Elf64_Dyn* entry = map->l_ld; entry->d_tag != DT_NULL; ++entry) {
    const uint64_t offset = entry->d_un.d_val - map->l_addr;
    text << entry->d_tag << (offset < 1 << 24 ? "*" : "=") << (offset < 1 << 24 ? offset : entry->d_un.d_val) << " ";
  }
  return text.str();
}

SCENARIO(Answers, DynamicSectionHoldsAddressesUnlessItIsReadOnly) {
  const TemporaryFolder folder;
  for (const std::string name : {"bfd", "sysv_hash", "bind_now", "read_only_dynamic"}) {
    const std::string path = elf_fixture("link_options/lib" + name + ".so");
    const std::string section = dynamic_section(loader, path);
    EXPECT_EQ(section, dynamic_section(System::loader, folder.write(name, read_file(path))));
    EXPECT_CONTAINS(section, name == "read_only_dynamic" ? " 6=" : " 6*");  // DT_SYMTAB
  }
}

SCENARIO(Answers, FindObjectEndsWhereTheLastSegmentDoes) {
  const Library library(loader, elf_fixture("link_options/libbfd.so"));
  dl_find_object found{};
  ASSERT_EQ(_dl_find_object(library.address("check"), &found), 0);
  const auto& header = *static_cast<const Elf64_Ehdr*>(found.dlfo_map_start);
  const char* end = nullptr;
  const auto* const start = static_cast<const char*>(found.dlfo_map_start);
  for (const auto& segment : std::span(reinterpret_cast<const Elf64_Phdr*>(start + header.e_phoff), header.e_phnum)) {
    if (segment.p_type == PT_LOAD) end = start + segment.p_vaddr + segment.p_memsz;
  }
  EXPECT_EQ(found.dlfo_map_end, static_cast<const void*>(end));
}

SCENARIO(Answers, DladdrKnowsTheVdso) {
  if (getauxval(AT_SYSINFO_EHDR) == 0) GTEST_SKIP() << "this emulator has no vDSO";
  Dl_info info{};
  ASSERT_NE(loader.locate(reinterpret_cast<void*>(getauxval(AT_SYSINFO_EHDR) + 1), &info), 0);
  EXPECT_CONTAINS(info.dli_fname, "linux-vdso");
  void* map = nullptr;
  loader.locate_more(info.dli_fbase, &info, &map, RTLD_DL_LINKMAP);
  Lmid_t space = -1;
  EXPECT_EQ(loader.info(map, RTLD_DI_LMID, &space), 0);
  EXPECT_EQ(space, LM_ID_BASE);
}

SCENARIO(Answers, BacktraceSymbolsNameAPluginsFrames) {
  const std::string path = elf_fixture("plain_dlfcn/libsymbolizer.so");
  const Library library(loader, path);
  auto* const function = static_cast<char*>(library.address("call_backtrace_symbols"));
  Dl_info info{};
  loader.locate(function, &info);
  void* const frames[] = {function + 4, function, static_cast<char*>(info.dli_fbase) + 16, nullptr};
  const auto address = [&](int index) { return (std::ostringstream() << "[" << frames[index] << "]").str(); };
  for (char** lines : {backtrace_symbols(frames, 4), library.call<char**>("call_backtrace_symbols", frames, 4)}) {
    EXPECT_EQ(lines[0], path + "(call_backtrace_symbols+0x4) " + address(0));
    EXPECT_EQ(lines[1], path + "(call_backtrace_symbols+0) " + address(1));
    EXPECT_EQ(lines[2], path + "(+0x10) " + address(2));
    EXPECT_STREQ(lines[3], "[(nil)]");
    free(lines);
  }
  const TemporaryFolder folder;
  FILE* const file = std::fopen((folder / "lines").c_str(), "w");
  backtrace_symbols_fd(frames + 1, 3, fileno(file));
  std::fclose(file);
  // A later glibc puts a space before the address here too.
  std::string lines = read_file(folder / "lines");
  for (size_t space = 0; (space = lines.find(" [")) != std::string::npos;) lines.erase(space, 1);
  EXPECT_EQ(lines,
            path + "(call_backtrace_symbols+0x0)" + address(1) + "\n" + path + "(+0x10)" + address(2) + "\n[0x0]\n");
}

SCENARIO(Answers, LibraryForAHigherIsaLevelIsRefused) {
  if (own_machine() != EM_X86_64) GTEST_SKIP() << "only x86-64 has such levels";
  const std::string library = elf_fixture("link_options/libisa_v3.so");
  const auto load_on = [&](const char* cpu) {
    return run({"qemu-x86_64", "-cpu", cpu, elf_fixture("hosts/c_host_shared"), loader.name, "load", library});
  };
  EXPECT_CONTAINS(load_on("Nehalem").err, library + ": CPU ISA level is lower than required");
  EXPECT_EQ(load_on("Haswell").status, 0);
}

}  // namespace
}  // namespace dlgraft::test
