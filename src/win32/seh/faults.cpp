// The exception is dispatched inside the signal handler. A handler that takes it leaves as by longjmp, and one that
// continues returns through the kernel, which restores every register.
#include "win32/seh/faults.h"

#include <alloca.h>

#include "win32/export.h"
#include "win32/os/faults.h"
#include "win32/seh/dispatch.h"
#include "win32/seh/report.h"
#include "win32/seh/stack_walk.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {
namespace {

constexpr size_t signal_stack_size = 128 << 10;
constexpr size_t spare_stack_size = 512 << 10;
// With less left, handlers run on the spare stack.
constexpr size_t least_room = 96 << 10;
// What ELF code may use below its stack pointer.
constexpr size_t red_zone = 128;

constinit std::atomic<bool> translating{false};
constinit std::atomic<bool> has_small_stacks{false};

// From the bottom: a guard page, the spare stack, and the stack on which signals arrive.
class FaultStacks : public ThreadState {
 public:
  FaultStacks() {
    auto mapping = os::Mapping::anonymous(os::page_size() + spare_stack_size + signal_stack_size, os::read_write);
    if (!mapping || !os::protect(mapping->range().first(os::page_size()), os::no_access)) return;
    mapping_ = std::move(*mapping);
    os::offer_alternate_stack(signal_stack());
  }
  ~FaultStacks() override {
    if (mapping_.size() != 0) os::withdraw_alternate_stack(signal_stack());
  }

  // The top of the spare stack, which the TEB describes from now on, since stack probes read its limit there.
  std::optional<uint64_t> enter_spare() {
    if (mapping_.size() == 0 || own_base_ != nullptr) return std::nullopt;
    Teb& teb = current_teb();
    own_limit_ = std::exchange(teb.stack_limit, mapping_.data() + os::page_size());
    own_base_ = std::exchange(teb.stack_base, signal_stack().data());
    return address_of(teb.stack_base).value;
  }

  void leave_spare_for(uint64_t stack_pointer) {
    if (own_base_ == nullptr || stack_pointer - address_of(mapping_.data()).value < mapping_.size()) return;
    current_teb().stack_limit = own_limit_;
    current_teb().stack_base = std::exchange(own_base_, nullptr);
  }

 private:
  os::MemoryRange signal_stack() const { return mapping_.range().last(signal_stack_size); }

  os::Mapping mapping_;
  void* own_limit_ = nullptr;
  void* own_base_ = nullptr;  // null unless the spare stack is in use
};

// A fault in a function of the runtime, such as memcpy, counts as its caller's.
bool belongs_to_dll(const Context& context) {
  constexpr int deepest_runtime_call = 16;
  if (is_windows_code(context.pc)) return true;
  StackWalk walk({&context, true});
  for (int depth = 0; depth < deepest_runtime_call && walk.next(); ++depth) {
    if (walk.frame().code) return !walk.frame().called_host;
  }
  return false;
}

bool is_stack_overflow(const ExceptionRecord& record, const Context& context, uint64_t stack_limit) {
  if (record.code != status::ACCESS_VIOLATION || record.parameters[0] == status::executing) return false;
  const bool at_limit = stack_limit != 0 && stack_limit + os::page_size() - record.parameters[1] <= 2 * os::page_size();
  return at_limit || !os::is_readable(Address(context.sp() - red_zone));
}

struct SignalFrame {
  os::Fault fault;
  uint64_t stack_limit;
  os::MemoryRange on_alternate_stack = {};
  bool continues = false;
};

// Frames have gaps that AddressSanitizer guards, also against memcpy.
__attribute__((no_sanitize("address"))) void copy_frames(const std::byte* from, volatile std::byte* to, size_t size) {
  for (size_t at = 0; at < size; ++at) to[at] = from[at];
}

[[gnu::noinline]] void dispatch_fault(void* erased) {
  SignalFrame& signal = *static_cast<SignalFrame*>(erased);
  const os::Fault fault = signal.fault;
  Context context{};
  arch::context_from_signal(fault.context, context);
  if (!belongs_to_dll(context)) return;
  const auto exception = arch::exception_from_signal(fault.info, fault.context, LiveMemory(), context);
  ExceptionRecord record{.code = exception.code, .address = context.pc, .parameter_count = exception.parameter_count};
  std::memcpy(record.parameters, exception.parameters, sizeof exception.parameters);
  if (is_stack_overflow(record, context, signal.stack_limit)) record.code = status::STACK_OVERFLOW;
  const bool has_earlier_handler = fault.has_earlier_handler();

  // The kernel takes the alternate stack to be free now, so the next signal would overwrite this one's frame.
  const os::MemoryRange frame = signal.on_alternate_stack;
  const os::MemoryRange kept(static_cast<std::byte*>(alloca(frame.size() + 1)), frame.size());
  copy_frames(frame.data(), kept.data(), frame.size());
  fault.restore_signal_mask();
  if (record.code == status::STACK_BUFFER_OVERRUN) fail_fast(record, {&context, true});
  const bool continues = dispatch(record, context, true);
  if (!continues && !has_earlier_handler) fail_unhandled(record, {&context, true});
  os::block_all_signals();
  copy_frames(kept.data(), frame.data(), frame.size());

  if (continues) arch::context_to_signal(context, fault.context);
  signal.continues = continues;
}

// It may run on an alternate stack of a few kilobytes, and for a fault of the host, so it does little.
bool on_fault(const os::Fault& fault) {
  constexpr size_t below_this_frame = 512;
  if (win32_attached_thread == nullptr) return false;
  const auto [pc, sp] = arch::interruption_from_signal(fault.context);
  SignalFrame signal{fault, address_of(current_teb().stack_limit).value};
  if (const auto top = fault.alternate_stack_top(Address(sp))) {
    const Address low = address_of(__builtin_frame_address(0)) - below_this_frame;
    signal.on_alternate_stack = {pointer_to<std::byte>(low), *top - low};
  }

  const bool has_room = are_on_thread_stack(sp, sp - least_room) && os::is_readable(Address(sp - red_zone));
  if (has_room && signal.on_alternate_stack.empty()) {
    dispatch_fault(&signal);
  } else if (has_room) {
    arch::win32_call_on_stack(align_down(sp - red_zone, 16), dispatch_fault, &signal);
  } else {
    // A fault in the host's code may have interrupted malloc.
    FaultStacks* stacks = module_at(pc) ? &per_thread<FaultStacks>() : current_thread().find<FaultStacks>();
    const auto top = stacks != nullptr ? stacks->enter_spare() : std::nullopt;
    if (!top) return false;
    arch::win32_call_on_stack(*top, dispatch_fault, &signal);
    stacks->leave_spare_for(0);
  }
  return signal.continues;
}

}  // namespace

Result<void> translate_faults(bool enabled) {
  DLGRAFT_TRY(os::set_fault_handler(enabled ? on_fault : nullptr));
  translating = enabled;
  prepare_thread_for_faults();
  return {};
}

void expect_small_stacks() { has_small_stacks = true; }

void prepare_thread_for_faults() {
  if (translating || has_small_stacks) per_thread<FaultStacks>();
}

void notice_resumption(uint64_t stack_pointer) {
  if (FaultStacks* stacks = current_thread().find<FaultStacks>()) stacks->leave_spare_for(stack_pointer);
}

// Windows uses up a guard page at each overflow, and Linux does not.
WIN32_EXPORT(crt, int, _resetstkoflw, ()) { return TRUE; }

}  // namespace dlgraft::win32::seh
