#include "win32/seh/cxx_state.h"

#include "win32/export.h"
#include "win32/seh/dispatch.h"
#include "win32/seh/marker.h"
#include "win32/seh/report.h"

namespace dlgraft::win32::seh {
namespace {

CxxState& state() { return per_thread<CxxState>(); }

class NoThrow final : public Marker {
 public:
  explicit NoThrow(FunctionRef<void()> if_left) : if_left_(if_left) {}

  void on_search(Raised& raised) override {
    if (raised.record.code == msvc_exception_code) terminate();
  }
  void on_unwind() override { if_left_(); }

 private:
  FunctionRef<void()> if_left_;
};

// So that a terminate handler which throws does not come round again.
class Terminating final : public Marker {
  void on_search(Raised& /*raised*/) override { fail_with_backtrace("a DLL's terminate handler has failed"); }
};

using PureCallHandler = void(WINAPI*)();
constinit std::atomic<PureCallHandler> pure_call_handler{nullptr};

template <auto member>
auto get_handler() {
  return state().*member;
}

template <auto member, typename Handler = CxxState::Handler>
Handler set_handler(Handler handler) {
  return std::exchange(state().*member, handler);
}

void unexpected() {
  if (const auto handler = state().unexpected_handler) call_dll(handler);
  terminate();
}

// __std_exception_data, which is all that a std::exception holds.
struct ExceptionText {
  const char* text;
  bool is_owned;
};

}  // namespace

void CxxState::hold(CaughtObject& caught, uint64_t object) {
  caught = {object, std::exchange(innermost_caught, &caught)};
}

void CxxState::release(const CaughtObject& caught) { innermost_caught = caught.outer; }

bool CxxState::holds(uint64_t object) const {
  const CaughtObject* caught = innermost_caught;
  while (caught != nullptr && caught->object != object) caught = caught->outer;
  return caught != nullptr;
}

void terminate() {
  if (const auto handler = state().terminate_handler) Terminating().call([&] { call_dll(handler); });
  fail_with_backtrace("a DLL called std::terminate", state().current_exception);
}

void call_without_throwing(FunctionRef<void()> body, FunctionRef<void()> if_left) { NoThrow(if_left).call(body); }

void destroy_unless_caught(const ExceptionRecord& record) {
  const auto thrown = MsvcException::of(record);
  if (thrown && !state().holds(thrown->object())) call_without_throwing([&] { thrown->destroy(); });
}

// `throw;` passes two nulls.
WIN32_EXPORT(crt, void, _CxxThrowException, (void* object, const ThrowInfo* info)) {
  if (info != nullptr) {
    const auto module = module_at(address_of(info).value);
    throw_object(object, info, module ? address_of(module->handle()).value : 0);
  }
  const ExceptionRecord* current = state().current_exception;
  if (current != nullptr) raise_exception(current->code, noncontinuable, current->parameter_count, current->parameters);
  terminate();
}

WIN32_EXPORT_AS(crt, terminate, terminate);
WIN32_EXPORT_AS(crt, __std_terminate, terminate);
WIN32_EXPORT_DECORATED(crt, "?terminate@@YAXXZ", decorated_terminate, terminate);
WIN32_EXPORT_AS(crt, set_terminate, set_handler<&CxxState::terminate_handler>);
WIN32_EXPORT_DECORATED(crt, "?set_terminate@@YAP6AXXZP6AXXZ@Z", decorated_set_terminate,
                       set_handler<&CxxState::terminate_handler>);
WIN32_EXPORT_AS(crt, _get_terminate, get_handler<&CxxState::terminate_handler>);
WIN32_EXPORT_AS(crt, unexpected, unexpected);
WIN32_EXPORT_AS(crt, set_unexpected, set_handler<&CxxState::unexpected_handler>);
WIN32_EXPORT_AS(crt, _get_unexpected, get_handler<&CxxState::unexpected_handler>);
WIN32_EXPORT_AS(crt, _set_se_translator, set_handler<&CxxState::translator, CxxState::Translator>);
WIN32_EXPORT_DECORATED(crt, "?_set_se_translator@@YAP6AXIPEAU_EXCEPTION_POINTERS@@@ZP6AXI0@Z@Z",
                       decorated_set_se_translator, set_handler<&CxxState::translator, CxxState::Translator>);

WIN32_EXPORT(crt, PureCallHandler, _set_purecall_handler, (PureCallHandler handler)) {
  return pure_call_handler.exchange(handler);
}
WIN32_EXPORT(crt, PureCallHandler, _get_purecall_handler, ()) { return pure_call_handler; }
WIN32_EXPORT(crt, void, _purecall, ()) {
  if (const PureCallHandler handler = pure_call_handler) call_dll(handler);
  fail_with_backtrace("a DLL called a pure virtual function");
}

WIN32_EXPORT(crt, int, __uncaught_exceptions, ()) { return state().uncaught_count; }
WIN32_EXPORT(crt, BOOL, __uncaught_exception, ()) { return state().uncaught_count != 0; }

// The C++ library builds std::exception_ptr from these.
WIN32_EXPORT(crt, ExceptionRecord**, __current_exception, ()) { return &state().current_exception; }
WIN32_EXPORT(crt, Context**, __current_exception_context, ()) { return &state().current_context; }
WIN32_EXPORT(crt, int*, __processing_throw, ()) { return &state().uncaught_count; }
WIN32_EXPORT(crt, uint64_t, __AdjustPointer, (uint64_t object, const BasePath* path)) { return path->from(object); }
WIN32_EXPORT(crt, void, __DestructExceptionObject, (const ExceptionRecord* record)) {
  const auto thrown = record != nullptr ? MsvcException::of(*record) : std::nullopt;
  if (thrown) call_without_throwing([&] { thrown->destroy(); });
}
WIN32_EXPORT(crt, BOOL, _IsExceptionObjectToBeDestroyed, (uint64_t object)) { return !state().holds(object); }
WIN32_EXPORT(crt, CaughtObject*, _CreateFrameInfo, (CaughtObject * caught, uint64_t object)) {
  state().hold(*caught, object);
  return caught;
}
WIN32_EXPORT(crt, void, _FindAndUnlinkFrame, (const CaughtObject* caught)) { state().release(*caught); }
WIN32_EXPORT(crt, BOOL, _is_exception_typeof, (uint64_t type, const ExceptionPointers* pointers)) {
  const auto thrown = MsvcException::of(*pointers->record);
  return thrown && thrown->as_type(LiveMemory::with_module_at(type), type);
}

// The filters around a DLL's start-up and around its threads. They hand C++ exceptions, or all, to the C runtime's
// signal handlers, and no exception becomes a signal here.
static LONG leave_to_others(DWORD /*code*/, ExceptionPointers* /*pointers*/) { return continue_search; }
WIN32_EXPORT_AS(crt, _seh_filter_dll, leave_to_others);
WIN32_EXPORT_AS(crt, _seh_filter_exe, leave_to_others);
WIN32_EXPORT_AS(crt, _XcptFilter, leave_to_others);
WIN32_EXPORT_AS(crt, __CppXcptFilter, leave_to_others);

WIN32_EXPORT(crt, void, __std_exception_copy, (const ExceptionText* from, ExceptionText* to)) {
  const char* copy = from->is_owned && from->text != nullptr ? strdup(from->text) : nullptr;
  *to = {from->is_owned ? copy : from->text, copy != nullptr};
}

WIN32_EXPORT(crt, void, __std_exception_destroy, (ExceptionText * data)) {
  if (data->is_owned) std::free(const_cast<char*>(data->text));
  *data = {};
}

}  // namespace dlgraft::win32::seh
