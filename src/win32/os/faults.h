// The signals by which the CPU reports a fault.
#pragma once

#include <optional>

#include "base/result.h"
#include "os/memory.h"

namespace dlgraft::os {

// Asks the system, so that it is safe for any address.
bool is_readable(Address address);

// A fault that is being handled.
struct Fault {
  void* info;     // siginfo_t
  void* context;  // ucontext_t

  // Whether the signal had a handler before dlgraft's.
  bool has_earlier_handler() const;
  // The top of the alternate stack, if this signal has switched to it from a thread at `interrupted_sp`.
  std::optional<Address> alternate_stack_top(Address interrupted_sp) const;
  // A handler starts with every signal blocked.
  void restore_signal_mask() const;
};
void block_all_signals();

// False passes the signal on to whatever would have had it without dlgraft. A signal that a process has sent is no
// fault, and is always passed on.
using FaultHandler = bool (*)(const Fault&);

// Null takes the handler away again. Where the host has since installed another, which may call dlgraft's, dlgraft's
// stays and passes everything on.
Result<void> set_fault_handler(FaultHandler handler);

// Does nothing to a thread that has an alternate signal stack.
void offer_alternate_stack(MemoryRange stack);
void withdraw_alternate_stack(MemoryRange stack);

}  // namespace dlgraft::os
