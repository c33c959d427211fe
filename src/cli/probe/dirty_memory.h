#pragma once

namespace dlgraft::probe {

// The memory that this process has written and shares with no other.
long private_dirty_bytes();

}  // namespace dlgraft::probe
