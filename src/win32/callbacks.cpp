#include "win32/callbacks.h"

#include <unwind.h>

#include <map>

#include "os/thread.h"
#include "runtime/thunks.h"
#include "win32/arch/windows_abi.h"
#include "win32/arch/windows_thunks.h"

namespace dlgraft::win32 {

Result<void*> callback_for(void* function) {
  if (!arch::host_code_destroys_teb) return function;
  static constinit os::Mutex mutex;
  static Immortal<std::map<void*, runtime::Thunk>> callbacks;
  const os::Locked locked(mutex);
  runtime::Thunk& thunk = (*callbacks)[function];
  if (!thunk) {
    DLGRAFT_TRY_ASSIGN(thunk, runtime::Thunk::make(address_of(win32_leave_for_host), function));
  }
  return pointer_to(thunk.address());
}

Result<void*> import_from_host(void* address) {
  if (!arch::host_code_destroys_teb || address == nullptr) return address;
  // Constants often share a segment with code, so only unwind tables tell them apart. This takes a return address.
  const bool is_function = _Unwind_FindEnclosingFunction(pointer_to(address_of(address) + 1)) != nullptr;
  return is_function ? callback_for(address) : address;
}

}  // namespace dlgraft::win32
