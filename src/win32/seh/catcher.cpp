#include "win32/seh/catcher.h"

#include "win32/seh/cxx_state.h"
#include "win32/seh/gcc_exception.h"
#include "win32/seh/unwind.h"

namespace dlgraft::win32::seh {

void Catcher::take(ExceptionRecord& record) {
  taken_ = record;
  const UnwindTarget target{as_target(), address_of(arch::win32_marked_return).value};
  if (const auto thrown = GccException::of(record)) thrown->set_target(target);
  unwind_to(record, target);
}

void Catcher::on_arrival() {
  const ExceptionRecord record = std::exchange(taken_, {});
  if (const auto thrown = GccException::of(record)) thrown->destroy();
  destroy_unless_caught(record);
}

}  // namespace dlgraft::win32::seh
