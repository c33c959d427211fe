// Shared libraries written at run time, for shapes that a linker would not make, or would take too long to.
// They hold data alone, in one writable segment; their initialisers and finalisers are functions of the test.
#pragma once

#include <elf.h>

#include <map>
#include <string>
#include <vector>

#include "support/files.h"

namespace dlgraft::test {

// The machine that the tests were built for, and its number for the relocation S + A.
uint16_t own_machine();
uint32_t absolute_relocation();

class SyntheticLibrary {
 public:
  using Routine = void (*)();
  static constexpr uint64_t data_start = 256;

  explicit SyntheticLibrary(std::string file_name) : file_name_(std::move(file_name)) {}

  SyntheticLibrary& needs(const std::string& name) { return with_name(DT_NEEDED, name); }
  SyntheticLibrary& with_name(int64_t tag, const std::string& name);
  // Comes after the tags that the library has anyway, and so overrides them.
  SyntheticLibrary& with_tag(int64_t tag, uint64_t value);
  SyntheticLibrary& with_sysv_hash();
  SyntheticLibrary& with_routines(Routine initializer, Routine finalizer);

  // A symbol for a string.
  SyntheticLibrary& defines(const std::string& name, const std::string& text, unsigned binding = STB_GLOBAL,
                            unsigned visibility = STV_DEFAULT);
  // Defines `slot` as a word that is relocated against `target`.
  SyntheticLibrary& refers(const std::string& slot, const std::string& target, unsigned binding = STB_GLOBAL,
                           uint32_t type = absolute_relocation(), int64_t addend = 0);
  // An empty target is the null symbol.
  SyntheticLibrary& relocates(uint64_t place, uint32_t type, const std::string& target = {}, int64_t addend = 0);

  std::string bytes() const;
  // Returns its path.
  std::string write(const TemporaryFolder& folder) const { return folder.write(file_name_, bytes()); }

 private:
  struct Relocation {
    uint64_t place;
    uint32_t type;
    std::string target;
    int64_t addend;
  };

  uint64_t add_data(const std::string& contents);
  uint32_t add_string(const std::string& text);
  Elf64_Sym& symbol(const std::string& name, unsigned binding);

  std::string file_name_;
  std::string data_;
  std::string strings_ = std::string(1, '\0');
  std::map<std::string, Elf64_Sym> symbols_;
  std::vector<Relocation> relocations_;
  std::vector<Elf64_Dyn> tags_;
  bool has_gnu_hash_ = true;
};

}  // namespace dlgraft::test
