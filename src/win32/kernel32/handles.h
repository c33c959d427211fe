// The process's table of handles, and the objects that they refer to.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/function_ref.h"
#include "base/lifetime.h"
#include "win32/types.h"

namespace dlgraft::win32 {

enum class ObjectKind : uint8_t {
  file,
  search,
  volume_search,
  snapshot,
  memory_notice,
  file_mapping,
  event,
  mutex,
  semaphore,
  timer,
  completion_port,
  thread,
  process,
  token,
  random
};

class Waitable;

class KernelObject : Pinned {
 public:
  virtual ~KernelObject() = default;
  virtual ObjectKind kind() const = 0;
  // Null if no thread can wait for it.
  virtual Waitable* waitable() { return nullptr; }
};

template <ObjectKind Kind>
class ObjectOfKind : public KernelObject {
 public:
  static constexpr ObjectKind static_kind = Kind;
  ObjectKind kind() const final { return Kind; }
};

inline HANDLE current_process_handle() { return invalid_handle(); }
inline HANDLE current_thread_handle() { return reinterpret_cast<HANDLE>(intptr_t{-2}); }

// The object lives until its last handle is closed and no call is using it.
HANDLE open_handle(std::shared_ptr<KernelObject> object);
bool close_handle(HANDLE handle);

// Null, with the last error set, unless `handle` is open or a pseudo-handle.
std::shared_ptr<KernelObject> any_object_of(HANDLE handle);
std::shared_ptr<KernelObject> object_of(HANDLE handle, ObjectKind kind);

template <typename Object>
std::shared_ptr<Object> object_of(HANDLE handle) {
  return std::static_pointer_cast<Object>(object_of(handle, Object::static_kind));
}

// A handle to the object called `name`, which `make` creates unless it exists: the last error says which. An empty
// name is no name. `make` may fail, by setting the last error and returning null.
HANDLE create_named(std::string_view name, ObjectKind kind, FunctionRef<std::shared_ptr<KernelObject>()> make);
HANDLE open_named(std::string_view name, ObjectKind kind);

}  // namespace dlgraft::win32
