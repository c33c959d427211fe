// What the loader needs from Windows in order to run a DLL. On Linux, src/win32 emulates it. On Windows
// src/platform/windows/runtime asks the system.
#pragma once

#include <memory>

#include "base/function_ref.h"
#include "base/lifetime.h"
#include "pe/symbols.h"
#include "windows/loader.h"

namespace dlgraft::windows {

// What each thread's block of a DLL's implicit TLS starts as.
struct TlsTemplate {
  Bytes data;
  size_t zero_fill = 0;
  size_t alignment = 1;
  // Where the system needs a file for it. Empty stands for the user's temporary folder, and nothing for none at all.
  std::optional<std::string_view> folder = {};
};

// Holds an index in the TEB's array of TLS blocks, and under it a block in each thread.
class TlsIndex : Pinned {
 public:
  virtual ~TlsIndex() = default;
  virtual uint32_t value() const = 0;
};

// Something that the runtime does for a DLL, while this lasts.
class Registration : Pinned {
 public:
  virtual ~Registration() = default;
};

// DllMain's second argument.
enum class Reason : uint32_t { process_detach, process_attach, thread_attach, thread_detach };

class WindowsRuntime : public link::SystemDlls {
 public:
  // Call it before any code of a DLL runs. Doing so again is harmless.
  virtual void serve(Loader& loader) = 0;

  // ---- Binding. ----
  virtual void* address_of(const Export& system_export) = 0;
  // A return address cannot tell which DLL called, because of tail calls. So for the functions that must know, each DLL
  // gets a runtime::Thunk to this target, with a CallerNote as its context. Zero for any other export.
  struct CallerNote {
    void* function = nullptr;
    ModuleLoader* caller = nullptr;
  };
  virtual Address caller_noting_target(const Export& system_export) const = 0;
  // The target of the thunk through which the host calls a DLL's function, which is the context. Zero if it needs none.
  virtual Address entering_target() const = 0;
  // The target of a thunk that calls the function with which its context starts, with that context.
  virtual Address reporting_target() const = 0;
  // What that function returns so that the DLL's call gives zero.
  virtual void* zero_for_caller() const { return nullptr; }
  // A function of the host's as a DLL can safely call it. The same one gives the same pointer, which lasts for ever.
  virtual Result<void*> callback_for(void* function) = 0;
  // For a symbol that the host supplies: callback_for() a function, and data as it is.
  virtual Result<void*> import_from_host(void* address) = 0;
  // `contents` must outlive the result.
  virtual Result<std::unique_ptr<TlsIndex>> reserve_tls(const TlsTemplate& contents) = 0;
  // Lets the system unwind its frames. Null where the runtime's own unwinder asks the loader.
  virtual Result<std::unique_ptr<Registration>> publish(const ModuleView& /*module*/) { return nullptr; }

  // For a DLL that reads the clocks of the shared data page.
  virtual Result<std::unique_ptr<Registration>> run_shared_clocks() { return nullptr; }
  // For a DLL that runs code on stacks of a few kilobytes.
  virtual void expect_small_stacks() {}
  // Whether a debugger is attached that has to be told of DLLs. Asking makes no system call.
  virtual bool is_debugger_waiting() const { return false; }
  // Gives debuggers these names, and the way to unwind its frames.
  virtual std::unique_ptr<Registration> describe_to_debugger(const ModuleView& /*module*/, const pe::Image& /*image*/,
                                                             std::vector<pe::NamedAddress>&& /*names*/) {
    return nullptr;
  }

  // ---- Running. ----
  // These give the calling thread what Windows code needs, unless it has that. A failure of the second is fatal.
  virtual Result<void> try_to_attach_thread() = 0;
  virtual void attach_thread() = 0;
  // Around the calls for DLL_PROCESS_ATTACH, where the system announces threads: those that `body` starts wait for it.
  virtual void with_new_threads_held(FunctionRef<void()> body) { body(); }
  // Tells a DLL of an end: `callbacks` are its TLS callbacks, and `dll_main` may still use what they free.
  virtual void detach_dll(FunctionRef<void()> callbacks, FunctionRef<void()> dll_main) { callbacks(), dll_main(); }
  // A DllMain or a TLS callback, in a guarded call. Gives whether it returned TRUE.
  virtual Result<bool> call_entry_point(Address function, ModuleHandle module, Reason reason,
                                        bool is_process_ending) = 0;
  // An exception that `body` does not handle unwinds the DLLs' frames, and becomes DLGRAFT_ERROR_EXCEPTION.
  virtual Result<void> guarded_call(FunctionRef<void()> body) = 0;
  virtual Result<void> set_hardware_exceptions(bool enabled) = 0;
  // Of the calling thread: the last exception that a guarded call has returned, and GetLastError.
  virtual uint32_t last_exception_code() const = 0;
  virtual uint32_t last_error() const = 0;
  // Ends in the fatal-error handler, with the frames of Windows code that led here.
  [[noreturn]] virtual void fail_with_backtrace(std::string_view cause) = 0;

  // The runtime's own locks are held across a fork.
  virtual void lock_for_fork() noexcept = 0;
  virtual void unlock_after_fork() noexcept = 0;

 protected:
  ~WindowsRuntime() = default;
};

// The one that the build has linked.
WindowsRuntime& windows_runtime();

}  // namespace dlgraft::windows
