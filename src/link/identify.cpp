#include "link/identify.h"

#include "elf/limits.h"
#include "link/foreign_files.h"

namespace dlgraft::link {
namespace {

constexpr std::string_view too_short = "file too short";
constexpr std::string_view invalid_header = "invalid ELF header";
constexpr std::string_view wrong_type = "only ET_DYN and ET_EXEC can be loaded";

Result<elf::Header> read_header(const Source& source) {
  const auto header = source.head().read<elf::Header>(0);
  if (!header) return truncated(source.size(), sizeof(elf::Header)).phrased(too_short);
  return *header;
}

Result<void> check_kind(const elf::Header& header, Programs programs) {
  switch (header.e_type) {
    case elf::et_dyn:
      return {};
    case elf::et_exec:
      if (programs == Programs::allowed) return {};
      return bad_image("it is an executable program, not a shared library")
          .phrased("cannot dynamically load executable");
    case elf::et_rel:
      return object_file_error();
    case elf::et_core:
      return bad_image("it is a core dump, not a shared library").phrased(wrong_type);
    default:
      return bad_image("its ELF type is ", header.e_type, ", not that of a shared library").phrased(wrong_type);
  }
}

}  // namespace

Error object_file_error() {
  return bad_image("it is an object file, not a shared library; link it with -shared").phrased(wrong_type);
}

Result<Format> identify(const Source& source) {
  const std::string_view head = source.head().as_text();
  if (head.starts_with(elf::magic)) return Format::elf;
  if (head.starts_with("MZ")) return Format::pe;
  if (!head.empty() && elf::magic.starts_with(head))
    return truncated(head.size(), sizeof(elf::Header)).phrased(too_short);
  return bad_image(describe_foreign_file(source))
      .phrased(head.size() < sizeof(elf::Header) ? too_short : invalid_header);
}

bool is_object_code(const Source& source) {
  const std::string_view head = source.head().as_text();
  if (head.starts_with(elf::magic)) return source.head().read<uint16_t>(offsetof(elf::Header, e_type)) == elf::et_rel;
  if (head.starts_with("!<arch>\n")) return !head.substr(8).starts_with("debian-binary");
  return head.starts_with("!<thin>\n") || head.starts_with(llvm_bitcode_magic);
}

Result<const arch::Architecture*> elf_architecture(const Source& source, const arch::Architecture* wanted) {
  DLGRAFT_TRY_ASSIGN(const elf::Header header, read_header(source));
  const uint8_t word_size = header.e_ident[elf::ei_class];
  const uint8_t byte_order = header.e_ident[elf::ei_data];
  if ((word_size != elf::elfclass32 && word_size != elf::elfclass64) ||
      (byte_order != elf::elfdata2lsb && byte_order != elf::elfdata2msb)) {
    return bad_image("its ELF header is damaged").phrased(invalid_header);
  }
  const arch::Architecture* found = arch::for_elf_machine(header.e_machine);
  if (found != nullptr && word_size == elf::elfclass64 && byte_order == elf::elfdata2lsb &&
      (!wanted || found == wanted)) {
    return found;
  }
  // glibc passes over a file for another CPU, and then finds none.
  const std::string_view words = word_size != elf::elfclass64 ? "wrong ELF class: ELFCLASS32"
                                 : byte_order != elf::elfdata2lsb
                                     ? "ELF file data encoding not little-endian"
                                     : "cannot open shared object file: No such file or directory";
  return fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, "it is built for ", describe_elf_machine(header),
              wanted ? concat(", but the host is 64-bit ", wanted->name) : ", not for 64-bit x86-64 or aarch64")
      .phrased(words);
}

Result<elf::Layout> read_elf_layout(const Source& source, const arch::Architecture* wanted, Programs programs) {
  DLGRAFT_TRY_ASSIGN(const arch::Architecture* architecture, elf_architecture(source, wanted));
  DLGRAFT_TRY_ASSIGN(const elf::Header header, read_header(source));
  DLGRAFT_TRY(check_kind(header, programs));
  if (const uint8_t system = header.e_ident[elf::ei_osabi];
      system != elf::elfosabi_sysv && system != elf::elfosabi_gnu) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is built for another operating system (ELF OS ABI ", system, ")")
        .phrased("ELF file OS ABI invalid");
  }
  if (header.e_ident[elf::ei_version] != elf::ev_current || header.e_phentsize != sizeof(elf::ProgramHeader)) {
    return bad_image("its ELF header is damaged").phrased(invalid_header);
  }
  if (header.e_phnum > elf::max_program_headers) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it has ", header.e_phnum, " program headers; the limit is ",
                elf::max_program_headers);
  }
  arena::Vector<elf::ProgramHeader> headers(header.e_phnum);
  DLGRAFT_TRY(source.read(FileOffset(header.e_phoff), std::as_writable_bytes(std::span(headers))));
  return elf::Layout::parse(*architecture, std::move(headers), source.size());
}

Result<void> read_elf_image(elf::Image& image, elf::Layout&& layout, std::byte* memory, elf::TableReader&& reader) {
  DLGRAFT_TRY(image.parse(std::move(layout), memory, std::move(reader)));
  return image.check_versions();
}

Result<void> copy_segments(const Source& source, const elf::Layout& layout, std::byte* memory) {
  for (const elf::Segment& segment : layout.segments()) {
    DLGRAFT_TRY(source.read(segment.offset, {memory + (segment.address - layout.start()), segment.file_size}));
  }
  return {};
}

}  // namespace dlgraft::link
