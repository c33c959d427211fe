// Finds the code that uses a slot. It goes by the instructions alone, so it serves every linker and stripped files.
#pragma once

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

// The first stub that jumps through `slot`: a PLT entry, or a DLL's import thunk. Empty if there is none.
Listing find_stub(const arch::Architecture& architecture, std::span<const Code> code, LinkAddress slot);

// The first instructions other than a stub that call, read or take the address of `target`. Empty if there are none.
Listing find_use(const arch::Architecture& architecture, std::span<const Code> code, LinkAddress target);

}  // namespace dlgraft::inspect::explain
