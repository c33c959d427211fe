// What becomes of a load whose initial-exec TLS finds no room.
#pragma once

#include "elf/layout.h"
#include "loader/transaction.h"

namespace dlgraft::loader {

// If the process was started with spare static TLS, this gives a restart that claims a block of it before the next
// attempt. Otherwise, or if that claim has failed, it gives the error, with the remedy that fits this host.
[[gnu::cold]] Error handle_tls_shortage(Transaction& transaction, const elf::Segment& tls);

}  // namespace dlgraft::loader
