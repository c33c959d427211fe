// A file that a linker has made, read without dlgraft's readers. Two linkers put their GOT slots and stubs at different
// addresses, so this tells what each one leads to.
#pragma once

#include <elf.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arch/architecture.h"
#include "base/bytes.h"

namespace dlgraft::test {

// Imports that are given an address, since an instruction must hold it.
using FixedImports = std::map<std::string, uint64_t, std::less<>>;

class LinkedFile {
 public:
  LinkedFile(std::string bytes, const arch::Architecture& architecture, const FixedImports& fixed_imports);

  // Throws unless one section has them all.
  std::string_view contents_at(uint64_t address, uint64_t size) const;
  // _GLOBAL_OFFSET_TABLE_.
  uint64_t got() const { return got_; }
  // Of its TLS block, were it a program.
  int64_t offset_from_thread_pointer() const;

  // What the loader leaves in the word, as text that is the same for any linker: "address 0x1040", "import puts+0x0".
  std::string meaning_of_word(uint64_t address) const;
  // The slots that have this meaning, and the stubs that jump to it.
  std::vector<uint64_t> slots_for(const std::string& meaning) const;
  std::vector<uint64_t> stubs_for(const std::string& meaning) const;
  // Of the slot that it jumps through.
  std::string meaning_of_stub(uint64_t address) const { return meaning_of_word(stubs_.at(address)); }

 private:
  struct Section : Elf64_Shdr {
    std::string_view name;
  };
  struct DynamicRelocation {
    arch::RelocationKind kind;
    std::string import;  // empty if the value is the file's own
    uint64_t value;      // the addend, with the symbol's value
    bool is_ifunc;
  };

  std::pair<Elf64_Sym, std::string_view> symbol_in(const Section& table, uint64_t index) const;
  void read_relocations(const Section& table, const FixedImports& fixed_imports);
  std::optional<uint64_t> slot_of_stub(uint64_t address, uint64_t end) const;

  const std::string bytes_;
  const arch::Architecture& architecture_;
  std::vector<Section> sections_;
  uint64_t got_ = 0;
  std::map<uint64_t, DynamicRelocation> relocations_;
  std::map<uint64_t, uint64_t> stubs_;  // to their slots
  std::multimap<std::string, uint64_t> slots_by_meaning_;
  std::multimap<std::string, uint64_t> stubs_by_meaning_;
};

}  // namespace dlgraft::test
