// Telling DLLs of the start and end of the process and of its threads.
//
// Windows runs all of these calls under one lock. Here each DLL has a lock of its own, which gives it the same promises
// (its calls never overlap, and a thread that its DllMain starts waits for DllMain to return), and none is held while
// it unloads, so that it may wait for its threads then.
#pragma once

#include <memory>

#include "loader/pe/mapped_image.h"
#include "os/thread.h"
#include "windows/runtime.h"

namespace dlgraft::loader {

// One DLL's DllMain and TLS callbacks. It is held by shared_ptr, because a thread may be about to call it while the DLL
// is being unloaded.
class EntryPoints : Pinned, public std::enable_shared_from_this<EntryPoints> {
 public:
  explicit EntryPoints(const MappedImage& image) : image_(image) {}

  // If the DLL refuses, it is detached again.
  Result<void> attach_process();
  void detach_process(bool is_process_ending);
  // No thread is in the DLL's entry points after this, nor will be.
  void stop_thread_events();
  // For DisableThreadLibraryCalls. It does not wait.
  void mute_thread_events() { is_muted_ = true; }

  // To every attached DLL.
  static void announce_thread_start();
  static void announce_thread_end();
  // In the child of a fork, under listeners_mutex: the calls that other threads were making will never return.
  static void forget_other_threads_calls() noexcept;

 private:
  using Reason = windows::Reason;

  Result<bool> call(LinkAddress function, Reason reason, bool is_process_ending = false) const;
  Result<bool> accepts_process() const;
  // Calls accepts_process(). If the DLL accepts, it is told of threads from then on.
  Result<bool> offer_process();
  // For the events that cannot fail. As on Windows, an exception ends only the call that it leaves.
  void notify(Reason reason, bool is_process_ending = false) const;
  void announce(Reason reason);

  const MappedImage& image_;
  os::RecursiveMutex mutex_;
  bool wants_threads_ = false;
  std::atomic<bool> is_muted_ = false;
};

}  // namespace dlgraft::loader
