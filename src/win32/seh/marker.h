// A frame of the runtime's own that takes part in exception handling.
//
// A stack walk knows a marker by its frame's pc, so there is no list of markers to go stale when the host leaves a
// DLL by longjmp.
#pragma once

#include "base/function_ref.h"
#include "base/lifetime.h"
#include "win32/seh/records.h"

namespace dlgraft::win32::seh {

// Where a stack walk goes on, when the frames up to there are not to be seen.
struct Continuation {
  const Context* context = nullptr;    // null: at the marker's caller
  bool interrupted = false;            // its pc is the next instruction to run, not a return address
  const DWORD* scope_index = nullptr;  // for that frame's handler
  bool collided = false;               // that frame's handler is running for an earlier unwind
};

// An exception in search of a handler.
struct Raised {
  ExceptionRecord& record;
  Context& context;
  Continuation origin;  // where it was raised, whatever handlers have made of `context`
};

class Marker : Pinned {
 public:
  // Runs `body` above this marker.
  void call(FunctionRef<void()> body);
  // Returns from call(), from any depth. Of `current` it keeps the floating-point modes.
  [[noreturn]] void return_from_call(Context& current);

  // Null unless `address` is that of a marker whose call() is running.
  static Marker* running_at(uint64_t address, const arch::Memory& stack);
  // Null unless the context is that of a marker's frame.
  static Marker* of_frame(const Context& context, const arch::Memory& stack);
  uint64_t address() const { return address_of(&link_).value; }
  uint64_t frame() const { return link_.frame; }
  // What an unwind to the marker aims at. On ARM64, frame() itself is the establisher frame of what the marker calls.
  uint64_t as_target() const { return link_.frame + 8; }

  virtual void on_search(Raised& /*raised*/) {}
  // Either an unwind passes the marker, or it ends here.
  virtual void on_unwind() {}
  virtual void on_arrival() {}

  Continuation continuation;
  // What is being handled above the marker, if anything.
  const ExceptionRecord* exception = nullptr;
  // The frame whose handler is running above the marker, in a search.
  uint64_t searched_frame = 0;

 private:
  struct Link {
    uint64_t frame = 0;
    uint64_t seal = 0;
    Marker* marker = nullptr;
  };
  Link link_;
};

// Goes on at `context`, which belongs to this thread.
[[noreturn]] void resume(Context& context);

}  // namespace dlgraft::win32::seh
