// Tells what a file is by its content, and reads an ELF image's headers.
#pragma once

#include "elf/image.h"
#include "link/module.h"
#include "link/source.h"

namespace dlgraft::link {

// Tells the format by the first bytes alone. For anything else, the error says what the file is instead.
Result<Format> identify(const Source& source);

// Whether it is an input for a linker: an ELF object file, a static archive, or LLVM's bitcode in place of an object.
bool is_object_code(const Source& source);
// For a load that takes only shared libraries.
[[gnu::cold]] Error object_file_error();
inline constexpr std::string_view llvm_bitcode_magic = "BC\xc0\xde";

// Fails for an ELF file that no architecture here can link. With `wanted`, it must be for that one.
Result<const arch::Architecture*> elf_architecture(const Source& source, const arch::Architecture* wanted);

enum class Programs : bool { refused, allowed };
Result<elf::Layout> read_elf_layout(const Source& source, const arch::Architecture* wanted,
                                    Programs programs = Programs::refused);

// Parses all of the image whose segments lie from `memory` on, its versions included.
Result<void> read_elf_image(elf::Image& image, elf::Layout&& layout, std::byte* memory, elf::TableReader&& reader = {});

// Lays the segments out in zeroed memory, where `memory` stands for layout.start().
Result<void> copy_segments(const Source& source, const elf::Layout& layout, std::byte* memory);

}  // namespace dlgraft::link
