#include "win32/seh/marker.h"

#include "win32/seh/faults.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {

void Marker::call(FunctionRef<void()> body) {
  link_ = {.seal = ~address(), .marker = this};
  arch::win32_call_marked(
      &link_.frame, [](void* erased) { (*static_cast<FunctionRef<void()>*>(erased))(); }, &body);
  *static_cast<volatile uint64_t*>(&link_.seal) = 0;
}

void Marker::return_from_call(Context& current) {
  current.sp() = link_.frame;
  current.pc = address_of(arch::win32_marked_return).value;
  resume(current);
}

Marker* Marker::running_at(uint64_t address, const arch::Memory& stack) {
  const auto link = stack.read<Link>(address);
  const bool is_running = link && link->seal == ~address && stack.read<uint64_t>(link->frame) == address;
  return is_running ? link->marker : nullptr;
}

Marker* Marker::of_frame(const Context& context, const arch::Memory& stack) {
  if (context.pc != address_of(arch::win32_marked_return).value) return nullptr;
  return running_at(stack.read<uint64_t>(context.sp()).value_or(0), stack);
}

void resume(Context& context) {
  notice_resumption(context.sp());
  arch::set_teb(context, &current_teb());
  arch::win32_restore_context(&context);
}

}  // namespace dlgraft::win32::seh
