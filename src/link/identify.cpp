#include "link/identify.h"

#include "elf/limits.h"
#include "link/foreign_files.h"

namespace dlgraft::link {
namespace {

Result<Elf64_Ehdr> read_header(const Source& source) {
  const auto header = source.head().read<Elf64_Ehdr>(0);
  if (!header) return truncated(source.size(), sizeof(Elf64_Ehdr));
  return *header;
}

Result<void> check_kind(const Elf64_Ehdr& header, Programs programs) {
  switch (header.e_type) {
    case ET_DYN:
      return {};
    case ET_EXEC:
      if (programs == Programs::allowed) return {};
      return bad_image("it is an executable program, not a shared library");
    case ET_REL:
      return bad_image("it is an object file, not a shared library; link it with -shared");
    case ET_CORE:
      return bad_image("it is a core dump, not a shared library");
    default:
      return bad_image("its ELF type is ", header.e_type, ", not that of a shared library");
  }
}

}  // namespace

Result<Format> identify(const Source& source) {
  const std::string_view head = source.head().as_text();
  if (head.starts_with(ELFMAG)) return Format::elf;
  if (head.starts_with("MZ")) return Format::pe;
  if (!head.empty() && std::string_view(ELFMAG).starts_with(head)) return truncated(head.size(), sizeof(Elf64_Ehdr));
  return bad_image(describe_foreign_file(source));
}

Result<const arch::Architecture*> elf_architecture(const Source& source, const arch::Architecture* wanted) {
  DLGRAFT_TRY_ASSIGN(const Elf64_Ehdr header, read_header(source));
  const uint8_t word_size = header.e_ident[EI_CLASS];
  const uint8_t byte_order = header.e_ident[EI_DATA];
  if ((word_size != ELFCLASS32 && word_size != ELFCLASS64) ||
      (byte_order != ELFDATA2LSB && byte_order != ELFDATA2MSB)) {
    return bad_image("its ELF header is damaged");
  }
  const arch::Architecture* found = arch::for_elf_machine(header.e_machine);
  if (found != nullptr && word_size == ELFCLASS64 && byte_order == ELFDATA2LSB && (!wanted || found == wanted)) {
    return found;
  }
  return fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, "it is built for ", describe_elf_machine(header),
              wanted ? concat(", but the host is 64-bit ", wanted->name) : ", not for 64-bit x86-64 or aarch64");
}

Result<elf::Layout> read_elf_layout(const Source& source, const arch::Architecture* wanted, Programs programs) {
  DLGRAFT_TRY_ASSIGN(const arch::Architecture* architecture, elf_architecture(source, wanted));
  DLGRAFT_TRY_ASSIGN(const Elf64_Ehdr header, read_header(source));
  DLGRAFT_TRY(check_kind(header, programs));
  if (const uint8_t system = header.e_ident[EI_OSABI]; system != ELFOSABI_SYSV && system != ELFOSABI_GNU) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is built for another operating system (ELF OS ABI ", system, ")");
  }
  if (header.e_ident[EI_VERSION] != EV_CURRENT || header.e_phentsize != sizeof(Elf64_Phdr)) {
    return bad_image("its ELF header is damaged");
  }
  if (header.e_phnum > elf::max_program_headers) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it has ", header.e_phnum, " program headers; the limit is ",
                elf::max_program_headers);
  }
  std::vector<Elf64_Phdr> headers(header.e_phnum);
  DLGRAFT_TRY(source.read(FileOffset(header.e_phoff), std::as_writable_bytes(std::span(headers))));
  return elf::Layout::parse(*architecture, std::move(headers), source.size());
}

Result<void> check_may_be_opened(const elf::Dynamic& dynamic) {
  if ((dynamic.flags_1 & DF_1_PIE) != 0) {
    return bad_image("it is a position-independent executable program, not a shared library");
  }
  if ((dynamic.flags_1 & DF_1_NOOPEN) != 0) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it was linked with -z nodlopen, so it may be loaded only with a program");
  }
  return {};
}

Result<void> copy_segments(const Source& source, const elf::Layout& layout, std::byte* memory) {
  for (const elf::Segment& segment : layout.segments()) {
    DLGRAFT_TRY(source.read(segment.offset, {memory + (segment.address - layout.start()), segment.file_size}));
  }
  return {};
}

}  // namespace dlgraft::link
