// Access control lists.
#pragma once

#include <optional>
#include <string>

#include "win32/types.h"

namespace dlgraft::win32 {

// Its entries follow.
struct AccessList {
  BYTE revision = 2, unused = 0;
  WORD size = sizeof(AccessList), count = 0, also_unused = 0;
};

// The bytes of a list, from entries of SDDL that allow or deny: "(A;OICI;FA;;;SY)(D;;0x2;;;WD)".
std::optional<std::string> parse_access_list(std::string_view entries);
bool admits_any_user(const AccessList& list);

// Whether SECURITY_ATTRIBUTES, which may be null, keep an object from other users.
bool keeps_others_out(const void* attributes);

}  // namespace dlgraft::win32
