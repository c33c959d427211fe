// Fibers. A switch may return on another thread, so no code keeps the address of a thread's data across one.
#include "win32/kernel32/fibers.h"

#include <algorithm>
#include <bit>

#include "os/memory.h"
#include "runtime/fatal.h"
#include "win32/arch/stack_switch.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/threads.h"
#include "win32/os/sanitized_stack.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_ALREADY_FIBER = 1280, ERROR_ALREADY_THREAD = 1281;
constexpr DWORD FIBER_FLAG_FLOAT_SWITCH = 1;  // those registers are always switched

using FiberRoutine = void(WINAPI*)(void*);

// A stack, and what goes with it. That of a thread has one too.
struct Fiber {
  void* parameter = nullptr;  // first, where GetFiberData reads it
  FiberRoutine routine = nullptr;
  os::Mapping memory;
  os::SanitizedStack sanitized;
  void* base = nullptr;
  void* limit = nullptr;
  void* lowest = nullptr;
  void* stack_pointer = nullptr;  // null until it has been left
  bool can_run = false;
  std::array<ThreadState*, ThreadStateKey::limit> states{};
  std::shared_ptr<Fiber> until_deleted;

  void end_states() {
    for (ThreadState*& state : states) {
      if (state != nullptr) state->thread_is_ending();
      delete std::exchange(state, nullptr);
    }
  }
};

struct FiberThread : ThreadState {
  std::shared_ptr<Fiber> own = std::make_shared<Fiber>();
  Fiber* running = own.get();  // even while the thread does not count as a fiber
  void (*finish)() = nullptr;

  FiberThread() { own->until_deleted = own; }

  // The fiber that a thread ends in ends with it.
  ~FiberThread() override {
    own->can_run = false;
    running->until_deleted.reset();
  }
};

void take_stack_of(const Fiber& fiber, Teb& teb) {
  teb.stack_base = fiber.base;
  teb.stack_limit = fiber.limit;
  teb.deallocation_stack = fiber.lowest;
}

// The first thing to do on a stack. Not inlined, so that it asks anew which thread this is.
[[gnu::noinline]] Fiber& arrive() {
  os::SanitizedStack::arrive();
  arch::restore_teb_register(&current_teb());
  return *per_thread<FiberThread>().running;
}

void run_fiber() {
  const Fiber& fiber = arrive();
  call_dll(fiber.routine, fiber.parameter);
  exit_thread(0);
}

[[gnu::noinline]] void switch_stacks(Fiber& to) {
  Thread& thread = current_thread();
  Fiber& from = *std::exchange(per_thread<FiberThread>().running, &to);
  if (&from == &to) return;
  if (!std::exchange(to.can_run, false)) runtime::fatal_error("a DLL switched to a fiber that is running or has ended");
  for (uint64_t places = places_of_fiber_states; places != 0; places &= places - 1) {
    const auto place = static_cast<size_t>(std::countr_zero(places));
    from.states[place] = thread.states[place].load(std::memory_order_relaxed);
    thread.states[place].store(std::exchange(to.states[place], nullptr), std::memory_order_release);
  }
  from.base = thread.teb.stack_base;
  from.limit = thread.teb.stack_limit;
  from.lowest = thread.teb.deallocation_stack;
  from.can_run = true;
  take_stack_of(to, thread.teb);
  thread.teb.fiber_data = &to;
  const bool is_new = to.stack_pointer == nullptr;
  void* const stack = is_new ? to.base : to.stack_pointer;
  to.sanitized.enter(to.limit, to.base);
  arch::win32_switch_stack(&from.stack_pointer, stack, is_new ? run_fiber : nullptr);
}

// It has no adapter, which would put back the TEB of the thread that left.
WINAPI_DEFINITION void switch_to_fiber(Fiber* fiber) {
  if (current_teb().fiber_data == fiber) return;
  switch_stacks(*fiber);
  arrive();
}

}  // namespace

void finish_on_own_stack(void (*finish)()) {
  auto* fibers = current_thread().find<FiberThread>();
  if (fibers != nullptr && fibers->running != fibers->own.get()) {
    Fiber& own = *fibers->own;
    if (!own.can_run) runtime::fatal_error("a DLL ended a thread whose first fiber is running on another thread");
    fibers->finish = finish;
    take_stack_of(own, current_teb());
    void* const below_its_frames = pointer_to(align_down(address_of(own.stack_pointer), 16));
    own.sanitized.enter(own.limit, own.base);
    arch::win32_switch_stack(&fibers->running->stack_pointer, below_its_frames, [] {
      arrive();
      per_thread<FiberThread>().finish();
    });
  }
  finish();
  __builtin_unreachable();
}

WIN32_EXPORT_RAW(kernel32, SwitchToFiber, &switch_to_fiber);
WIN32_EXPORT(kernel32, BOOL, IsThreadAFiber, ()) { return current_teb().fiber_data != nullptr; }

WIN32_EXPORT(kernel32, void*, ConvertThreadToFiberEx, (void* parameter, DWORD flags)) {
  if (flags & ~FIBER_FLAG_FLOAT_SWITCH) return failure(ERROR_INVALID_PARAMETER);
  if (api_IsThreadAFiber()) return failure(ERROR_ALREADY_FIBER);
  Fiber* fiber = per_thread<FiberThread>().running;
  fiber->parameter = parameter;
  return current_teb().fiber_data = fiber;
}
WIN32_EXPORT(kernel32, void*, ConvertThreadToFiber, (void* parameter)) {
  return api_ConvertThreadToFiberEx(parameter, 0);
}

WIN32_EXPORT(kernel32, BOOL, ConvertFiberToThread, ()) {
  return std::exchange(current_teb().fiber_data, nullptr) != nullptr ? TRUE : failure(ERROR_ALREADY_THREAD, FALSE);
}

WIN32_EXPORT(kernel32, void*, CreateFiberEx,
             (SIZE_T commit, SIZE_T reserve, DWORD flags, FiberRoutine routine, void* parameter)) {
  // The runtime's frames are larger than Windows', above all those that dispatch an exception.
  constexpr size_t usual_size = 1 << 20, for_the_runtime = 128 << 10;
  if (flags & ~FIBER_FLAG_FLOAT_SWITCH) return failure(ERROR_INVALID_PARAMETER);
  const size_t wanted = std::min(std::max(commit, reserve != 0 ? reserve : usual_size), SIZE_MAX / 2);
  const size_t guard = os::page_size();
  auto memory = os::Mapping::anonymous(guard + align_up(wanted + for_the_runtime, guard), os::read_write);
  if (!memory || !os::protect(memory->range().first(guard), os::no_access)) return failure(ERROR_NOT_ENOUGH_MEMORY);
  const auto fiber = std::make_shared<Fiber>();
  fiber->parameter = parameter;
  fiber->routine = routine;
  fiber->limit = fiber->lowest = memory->data() + guard;
  fiber->base = memory->data() + memory->size();
  fiber->sanitized.adopt(memory->range());
  fiber->memory = std::move(*memory);
  fiber->can_run = true;
  fiber->until_deleted = fiber;
  return fiber.get();
}
WIN32_EXPORT(kernel32, void*, CreateFiber, (SIZE_T commit, FiberRoutine routine, void* parameter)) {
  return api_CreateFiberEx(commit, 0, 0, routine, parameter);
}

WIN32_EXPORT(kernel32, void, DeleteFiber, (Fiber * fiber)) {
  if (fiber == nullptr) return;
  if (fiber == current_teb().fiber_data) exit_thread(1);
  fiber->end_states();
  const auto last_use = std::move(fiber->until_deleted);
}

}  // namespace dlgraft::win32
