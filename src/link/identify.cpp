#include "link/identify.h"

#include "elf/limits.h"
#include "link/foreign_files.h"

namespace dlgraft::link {
namespace {

Result<elf::Header> read_header(const Source& source) {
  const auto header = source.head().read<elf::Header>(0);
  if (!header) return truncated(source.size(), sizeof(elf::Header));
  return *header;
}

Result<void> check_kind(const elf::Header& header, Programs programs) {
  switch (header.e_type) {
    case elf::et_dyn:
      return {};
    case elf::et_exec:
      if (programs == Programs::allowed) return {};
      return bad_image("it is an executable program, not a shared library");
    case elf::et_rel:
      return bad_image("it is an object file, not a shared library; link it with -shared");
    case elf::et_core:
      return bad_image("it is a core dump, not a shared library");
    default:
      return bad_image("its ELF type is ", header.e_type, ", not that of a shared library");
  }
}

}  // namespace

Result<Format> identify(const Source& source) {
  const std::string_view head = source.head().as_text();
  if (head.starts_with(elf::magic)) return Format::elf;
  if (head.starts_with("MZ")) return Format::pe;
  if (!head.empty() && elf::magic.starts_with(head)) return truncated(head.size(), sizeof(elf::Header));
  return bad_image(describe_foreign_file(source));
}

Result<const arch::Architecture*> elf_architecture(const Source& source, const arch::Architecture* wanted) {
  DLGRAFT_TRY_ASSIGN(const elf::Header header, read_header(source));
  const uint8_t word_size = header.e_ident[elf::ei_class];
  const uint8_t byte_order = header.e_ident[elf::ei_data];
  if ((word_size != elf::elfclass32 && word_size != elf::elfclass64) ||
      (byte_order != elf::elfdata2lsb && byte_order != elf::elfdata2msb)) {
    return bad_image("its ELF header is damaged");
  }
  const arch::Architecture* found = arch::for_elf_machine(header.e_machine);
  if (found != nullptr && word_size == elf::elfclass64 && byte_order == elf::elfdata2lsb &&
      (!wanted || found == wanted)) {
    return found;
  }
  return fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, "it is built for ", describe_elf_machine(header),
              wanted ? concat(", but the host is 64-bit ", wanted->name) : ", not for 64-bit x86-64 or aarch64");
}

Result<elf::Layout> read_elf_layout(const Source& source, const arch::Architecture* wanted, Programs programs) {
  DLGRAFT_TRY_ASSIGN(const arch::Architecture* architecture, elf_architecture(source, wanted));
  DLGRAFT_TRY_ASSIGN(const elf::Header header, read_header(source));
  DLGRAFT_TRY(check_kind(header, programs));
  if (const uint8_t system = header.e_ident[elf::ei_osabi];
      system != elf::elfosabi_sysv && system != elf::elfosabi_gnu) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is built for another operating system (ELF OS ABI ", system, ")");
  }
  if (header.e_ident[elf::ei_version] != elf::ev_current || header.e_phentsize != sizeof(elf::ProgramHeader)) {
    return bad_image("its ELF header is damaged");
  }
  if (header.e_phnum > elf::max_program_headers) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it has ", header.e_phnum, " program headers; the limit is ",
                elf::max_program_headers);
  }
  arena::Vector<elf::ProgramHeader> headers(header.e_phnum);
  DLGRAFT_TRY(source.read(FileOffset(header.e_phoff), std::as_writable_bytes(std::span(headers))));
  return elf::Layout::parse(*architecture, std::move(headers), source.size());
}

Result<elf::Image> read_elf_image(elf::Layout layout, std::byte* memory, elf::TableReader&& reader) {
  DLGRAFT_TRY_ASSIGN(elf::Image && image, elf::Image::parse(std::move(layout), memory, std::move(reader)));
  DLGRAFT_TRY(image.symbols().check_versions());
  return std::move(image);
}

Result<void> copy_segments(const Source& source, const elf::Layout& layout, std::byte* memory) {
  for (const elf::Segment& segment : layout.segments()) {
    DLGRAFT_TRY(source.read(segment.offset, {memory + (segment.address - layout.start()), segment.file_size}));
  }
  return {};
}

}  // namespace dlgraft::link
