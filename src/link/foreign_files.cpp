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
    {"!<arch>\ndebian-binary", "a Debian package; unpack it first"},
    {"!<arch>\n", "a static archive, not a shared library; link it into one with -shared"},
    {"!<thin>\n", "a thin static archive, not a shared library; link it into one with -shared"},
    {"\xcf\xfa\xed\xfe", "a Mach-O file, built for macOS; get the Linux or the Windows build"},
    {"\xce\xfa\xed\xfe", "a 32-bit Mach-O file, built for macOS; get the Linux or the Windows build"},
    {"\xfe\xed\xfa", "a big-endian Mach-O file, built for macOS; get the Linux or the Windows build"},
    {"\xca\xfe\xba\xbf", "a universal Mach-O file, built for macOS; get the Linux or the Windows build"},
    {"\xca\xfe\xba\xbe", "a universal Mach-O file, built for macOS, or a Java class"},
    {"BC\xc0\xde", "LLVM bitcode, not a shared library; link it with -shared"},
    {"PK\x03\x04", "a ZIP archive; name a library in it, as in FILE.zip!/plugin.so"},
    {"\x1f\x8b", "a gzip file; unpack it first"},
    {"\x28\xb5\x2f\xfd", "a zstd file; unpack it first"},
    {"\xfd\x37zXZ", "an xz file; unpack it first"},
    {"#!", "a script, not a library"},
    {"\x64\x86", "a Windows object file, not a DLL; link it into one"},
    {"\x64\xaa", "a Windows object file, not a DLL; link it into one"},
};

struct Machine {
  uint16_t number;
  char name[14];
};

constexpr Machine machines[] = {
    {elf::em_386, "x86 (i386)"}, {elf::em_arm, "ARM"},       {elf::em_riscv, "RISC-V"},
    {elf::em_ppc, "PowerPC"},    {elf::em_ppc64, "PowerPC"}, {elf::em_s390, "s390"},
    {elf::em_mips, "MIPS"},      {elf::em_sparcv9, "SPARC"}, {elf::em_loongarch, "LoongArch"}};

bool is_text(std::string_view text) {
  return std::ranges::all_of(
      text, [](char letter) { return static_cast<uint8_t>(letter) >= ' ' || (letter >= '\t' && letter <= '\r'); });
}

bool is_html(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter | 0x20) : letter;
  const auto has = [&](const char* tag) { return lower.find(tag) != std::string::npos; };
  return has("<html") || has("<!doctype html") || has("<head") || has("<body");
}

// The first shared library in a linker script's GROUP and INPUT commands, or else their first file.
std::string library_named_by_script(std::string_view text) {
  constexpr std::string_view separators = " \t\r\n(),\"";
  bool in_command = false;
  std::string first;
  while (!text.empty()) {
    if (text.starts_with("/*")) text.remove_prefix(std::min(text.find("*/"), text.size() - 2) + 2);
    const std::string_view start = text;
    const std::string_view word = take_field(text, separators);
    if (word == "GROUP" || word == "INPUT") {
      const size_t next = start.find_first_not_of(" \t\r\n", word.size());
      in_command = in_command || (next != std::string_view::npos && start[next] == '(');
    } else if (in_command && !word.empty() && word != "AS_NEEDED") {
      if (word.find(".so") != std::string_view::npos) return std::string(word);
      if (first.empty()) first = word.starts_with("-l") ? concat("lib", word.substr(2), ".so") : std::string(word);
    }
  }
  return first;
}

std::string describe_text(std::string_view text) {
  if (is_html(text)) return "it is an HTML page, not a library; a download may have failed";
  if (const std::string library = library_named_by_script(text); !library.empty()) {
    return concat("it is a linker script, not a library; load the one that it names, ", Untrusted{library});
  }
  constexpr std::string_view libtool_field = "\ndlname='";
  if (const size_t field = text.find(libtool_field); field != std::string_view::npos) {
    text.remove_prefix(field + libtool_field.size());
    return concat("it is a libtool archive, not a library; load the one that it names, ",
                  Untrusted{take_field(text, "'\n")});
  }
  if (text.find(".so") != std::string_view::npos && text.find_first_of(" \n") == std::string_view::npos) {
    return concat("it is a text file that holds only the name ", Untrusted{text},
                  "; a symbolic link may have been copied as text");
  }
  return "it is a text file, not an ELF shared library or a Windows DLL";
}

}  // namespace

std::string describe_foreign_file(const Source& source) {
  // Enough to get past the licence at the top of a linker script.
  std::string text(std::min<uint64_t>(source.size(), 8192), '\0');
  if (text.empty()) return "it is an empty file";
  if (!source.read({}, std::as_writable_bytes(std::span(text)))) text = source.head().as_text();
  for (const Signature& signature : signatures) {
    if (text.starts_with(signature.start)) return concat("it is ", signature.description);
  }
  if (text.find_first_not_of('\0') == std::string::npos) {
    return "it starts with nothing but zeros; it may not have been written in full";
  }
  return is_text(text) ? describe_text(text) : "it is neither an ELF shared library nor a Windows DLL";
}

std::string describe_elf_machine(const elf::Header& header) {
  const bool is_big_endian = header.e_ident[elf::ei_data] == elf::elfdata2msb;
  const uint16_t number = is_big_endian ? __builtin_bswap16(header.e_machine) : header.e_machine;
  std::string name = concat("ELF machine ", number);
  if (const arch::Architecture* known = arch::for_elf_machine(number)) name = known->name;
  for (const Machine& machine : machines) {
    if (machine.number == number) name = machine.name;
  }
  return concat(header.e_ident[elf::ei_class] == elf::elfclass32 ? "32-bit " : "64-bit ",
                is_big_endian ? "big-endian " : "", name);
}

}  // namespace dlgraft::link
