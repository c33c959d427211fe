#include "os/jit_interface.h"

#include "arch/native.h"
#include "base/units.h"

// They are weak, as a host may have a compiler that defines them too.
extern "C" {
struct DlgraftJitDescriptor {
  enum Action : uint32_t { none, added, removed };

  uint32_t version;
  Action action;
  dlgraft::os::JitSymbolFile::Entry* changed;
  dlgraft::os::JitSymbolFile::Entry* first;
};
[[gnu::weak, gnu::used, gnu::retain, gnu::visibility("default")]] DlgraftJitDescriptor __jit_debug_descriptor{
    1, {}, {}, {}};
[[gnu::weak, gnu::noinline, gnu::visibility("default"), gnu::section(".text.startup")]] void
__jit_debug_register_code() {
  asm volatile("" ::: "memory");
}
}

namespace dlgraft::os {
namespace {

void tell_jit_debugger(DlgraftJitDescriptor::Action action, JitSymbolFile::Entry& entry) {
  __jit_debug_descriptor.action = action;
  __jit_debug_descriptor.changed = &entry;
  __jit_debug_register_code();
}

}  // namespace

bool is_jit_debugger_attached() { return arch::is_breakpoint_at(address_of(&__jit_debug_register_code)); }

JitSymbolFile::JitSymbolFile(std::vector<std::byte> file)
    : file_(std::move(file)), entry_{__jit_debug_descriptor.first, nullptr, file_.data(), file_.size()} {
  if (entry_.next != nullptr) entry_.next->previous = &entry_;
  __jit_debug_descriptor.first = &entry_;
  tell_jit_debugger(DlgraftJitDescriptor::added, entry_);
}

JitSymbolFile::~JitSymbolFile() {
  (entry_.previous != nullptr ? entry_.previous->next : __jit_debug_descriptor.first) = entry_.next;
  if (entry_.next != nullptr) entry_.next->previous = entry_.previous;
  tell_jit_debugger(DlgraftJitDescriptor::removed, entry_);
}

}  // namespace dlgraft::os
