// Finds the code that uses a slot. It goes by the instructions alone, so it serves every linker and stripped files.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace dlgraft::arch {
struct Architecture;
}

namespace dlgraft::inspect::explain {

struct Code {
  LinkAddress address;
  Bytes bytes;
};

struct Instruction {
  LinkAddress address;
  Bytes bytes;
  std::string text;
  std::optional<LinkAddress> refers_to = std::nullopt;  // what it reads, calls or takes the address of
};

using Listing = std::vector<Instruction>;

// Decodes single instructions, and leaves Instruction::refers_to empty.
class Disassembler {
 public:
  explicit Disassembler(const arch::Architecture& architecture);
  ~Disassembler();

  // Nothing if Capstone knows no such instruction.
  std::optional<Instruction> at(const Code& code, uint64_t offset);
  // The offset of the instruction that covers `offset`. `known_start` is that of the same or an earlier one.
  uint64_t start_of(const Code& code, uint64_t known_start, uint64_t offset);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The first stub that jumps through `slot`: a PLT entry, or a DLL's import thunk. Empty if there is none.
Listing find_stub(const arch::Architecture& architecture, std::span<const Code> code, LinkAddress slot);

// The first instructions other than a stub that call, read or take the address of `target`. Empty if there are none.
Listing find_use(const arch::Architecture& architecture, std::span<const Code> code, LinkAddress target);

}  // namespace dlgraft::inspect::explain
