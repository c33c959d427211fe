#include "win32/seh/gcc_exception.h"

#include "win32/module_loader.h"
#include "win32/seh/live_memory.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {

namespace {

void* export_of(const ModuleView& module, const char* name) {
  const ScopeExit keep_last_error([code = last_error()] { set_last_error(code); });
  return loader().symbol(module.handle(), pe::SymbolName{name});
}

}  // namespace

std::optional<GccException> GccException::of(const ExceptionRecord& record) {
  Header* const header = Header::of(record, LiveMemory());
  return header != nullptr ? std::optional(GccException(header)) : std::nullopt;
}

void GccException::set_target(const UnwindTarget& target) const {
  header_->target_frame = target.frame;
  header_->target_pc = target.pc;
}

void GccException::destroy() const {
  constexpr int caught_by_another_language = 1;
  const auto library = module_at(header_->release);
  if (!library) return;
  // As a catch block would, so that std::uncaught_exceptions() stays right.
  void* begin_catch = export_of(*library, "__cxa_begin_catch");
  void* end_catch = export_of(*library, "__cxa_end_catch");
  if (begin_catch != nullptr && end_catch != nullptr) {
    call_dll(reinterpret_cast<void*(WINAPI*)(Header*)>(begin_catch), header_);
    call_dll(reinterpret_cast<void(WINAPI*)()>(end_catch));
  } else {
    call_dll(reinterpret_cast<void(WINAPI*)(int, Header*)>(header_->release), caught_by_another_language, header_);
  }
}

}  // namespace dlgraft::win32::seh
