#include "link/foreign_files.h"

#include <algorithm>

#include "arch/architecture.h"
#include "base/text.h"

namespace dlgraft::link {
namespace {

struct Signature {
  char start[28];
  char description[100];
};

constexpr Signature signatures[] = {
    {"version https://git-lfs", "a Git LFS pointer, not the library itself; run `git lfs pull`"},
    {"!<arch>\n", "a static archive, not a shared library; link it into one with -shared"},
    {"!<thin>\n", "a thin static archive, not a shared library; link it into one with -shared"},
    {"\xcf\xfa\xed\xfe", "a Mach-O file, built for macOS; get the Linux or the Windows build"},
    {"\xce\xfa\xed\xfe", "a 32-bit Mach-O file, built for macOS; get the Linux or the Windows build"},
    {"\xca\xfe\xba\xbe", "a universal Mach-O file, built for macOS, or a Java class"},
    {"BC\xc0\xde", "LLVM bitcode, not a shared library; link it with -shared"},
    {"PK\x03\x04", "a zip archive; unpack it first"},
    {"\x1f\x8b", "a gzip file; unpack it first"},
    {"\x28\xb5\x2f\xfd", "a zstd file; unpack it first"},
    {"\xfd\x37zXZ", "an xz file; unpack it first"},
    {"#!", "a script, not a library"},
    {"\x64\x86", "a Windows object file, not a DLL"},
};

struct Machine {
  uint16_t number;
  char name[14];
};

constexpr Machine machines[] = {{EM_386, "x86 (i386)"}, {EM_ARM, "ARM"},       {EM_RISCV, "RISC-V"},
                                {EM_PPC, "PowerPC"},    {EM_PPC64, "PowerPC"}, {EM_S390, "s390"},
                                {EM_MIPS, "MIPS"},      {EM_SPARCV9, "SPARC"}, {EM_LOONGARCH, "LoongArch"}};

bool is_text(std::string_view text) {
  return std::ranges::all_of(
      text, [](char letter) { return static_cast<uint8_t>(letter) >= ' ' || (letter >= '\t' && letter <= '\r'); });
}

bool is_html(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter | 0x20) : letter;
  return lower.find("<html") != std::string::npos || lower.find("<!doctype html") != std::string::npos;
}

// The first file in a linker script's GROUP or INPUT command.
std::string_view library_named_by_script(std::string_view text) {
  constexpr std::string_view separators = " \t\r\n(),";
  bool in_command = false;
  while (!text.empty()) {
    if (text.starts_with("/*")) text.remove_prefix(std::min(text.find("*/"), text.size() - 2) + 2);
    const std::string_view word = take_field(text, separators);
    if (word == "GROUP" || word == "INPUT") {
      in_command = true;
    } else if (in_command && !word.empty() && word != "AS_NEEDED") {
      return word;
    }
  }
  return {};
}

}  // namespace

std::string describe_foreign_file(Bytes head) {
  const std::string_view text = head.as_text().substr(0, 1024);
  if (text.empty()) return "it is an empty file";
  for (const Signature& signature : signatures) {
    if (text.starts_with(signature.start)) return concat("it is ", signature.description);
  }
  if (!is_text(text)) return "it is neither an ELF shared library nor a Windows DLL";
  if (is_html(text)) return "it is an HTML page, not a library; a download may have failed";
  if (const std::string_view library = library_named_by_script(text); !library.empty()) {
    return concat("it is a linker script, not a library; load the one that it names, ", Untrusted{library});
  }
  return "it is a text file, not an ELF shared library or a Windows DLL";
}

std::string describe_elf_machine(const Elf64_Ehdr& header) {
  const bool is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
  const uint16_t number = is_big_endian ? __builtin_bswap16(header.e_machine) : header.e_machine;
  std::string name = concat("ELF machine ", number);
  if (const arch::Architecture* known = arch::for_elf_machine(number)) name = known->name;
  for (const Machine& machine : machines) {
    if (machine.number == number) name = machine.name;
  }
  return concat(header.e_ident[EI_CLASS] == ELFCLASS32 ? "32-bit " : "64-bit ", is_big_endian ? "big-endian " : "",
                name);
}

}  // namespace dlgraft::link
