#include "win32/seh/report.h"

#include "runtime/fatal.h"
#include "win32/seh/catcher.h"
#include "win32/seh/faults.h"
#include "win32/seh/gcc_exception.h"
#include "win32/seh/host_frames.h"
#include "win32/seh/msvc_exception.h"
#include "win32/seh/stack_walk.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {
namespace {

#define DLGRAFT_CODE_VALUE(name, value) value,
#define DLGRAFT_CODE_NAME(name, value) #name " "
constexpr DWORD known_codes[] = {DLGRAFT_EXCEPTION_CODES(DLGRAFT_CODE_VALUE)};
constexpr char known_names[] = DLGRAFT_EXCEPTION_CODES(DLGRAFT_CODE_NAME);

// What the linker's helper for delay imports raises.
constexpr DWORD delayed_dll_missing = 0xc06d007e;
constexpr DWORD delayed_function_missing = 0xc06d007f;

// DelayLoadInfo.
struct DelayedImport {
  uint64_t unused[3];
  uint64_t dll;
  BOOL by_name;
  uint64_t name_or_ordinal;
};

std::string name_of(DWORD code) {
  std::string_view names = known_names;
  for (const DWORD known : known_codes) {
    std::string name(take_field(names, " "));
    if (known != code) continue;
    for (char& letter : name) letter = letter == '_' ? ' ' : static_cast<char>(letter - 'A' + 'a');
    return name;
  }
  return "";
}

std::string details_of(const ExceptionRecord& record) {
  const LiveMemory memory;
  const uint64_t first = record.parameters[0];
  if (record.is(delayed_dll_missing, 1) || record.is(delayed_function_missing, 1)) {
    const DelayedImport import = memory.read<DelayedImport>(first).value_or(DelayedImport{});
    const std::string function = import.by_name != 0 ? memory.text_at(import.name_or_ordinal)
                                                     : concat("#", static_cast<DWORD>(import.name_or_ordinal));
    return concat("the delay import ", Untrusted{memory.text_at(import.dll)}, "!", Untrusted{function},
                  " failed: no such ", record.code == delayed_dll_missing ? "DLL" : "function");
  }
  std::string text = name_of(record.code);
  if (record.is(status::ACCESS_VIOLATION, 2) || record.is(status::IN_PAGE_ERROR, 2)) {
    const char* access = first == status::writing     ? " writing "
                         : first == status::executing ? " executing "
                                                      : " reading ";
    append(text, access, Hex{record.parameters[1]});
  }
  if (record.is(status::STACK_BUFFER_OVERRUN, 1)) text = concat("__fastfail with code ", first);
  return text;
}

// For code of a DLL that a report can do without.
class IgnoringExceptions final : public Catcher {
  void on_search(Raised& raised) override { take(raised.record); }
};

std::string message_of(const ThrownObject& object) {
  const LiveMemory memory;
  const uint64_t table = memory.read<uint64_t>(object.standard_base.value).value_or(0);
  const uint64_t what = memory.read<uint64_t>(table + object.what_slot * 8).value_or(0);
  if (!module_at(what) && !is_runtime_code(what)) return "";
  uint64_t text = 0;
  IgnoringExceptions().call(
      [&] { text = call_dll(reinterpret_cast<uint64_t(WINAPI*)(uint64_t)>(what), object.standard_base.value); });
  return memory.text_at(text);
}

std::optional<ThrownObject> object_of(const ExceptionRecord& record) {
  if (const auto thrown = MsvcException::of(record)) return thrown->description();
  const auto thrown = GccException::of(record);
  return thrown ? thrown->object() : std::nullopt;
}

std::string describe(const ExceptionRecord& record) {
  if (const auto object = object_of(record)) {
    const std::string message = message_of(*object);
    return concat("C++ exception of type ", Untrusted{object->type}, message.empty() ? "" : ": ", Untrusted{message});
  }
  const std::string details = details_of(record);
  return concat("exception ", Hex{record.code}, details.empty() ? "" : concat(" (", details, ")"));
}

void append_location(std::string& text, const Frame& frame) {
  if (frame.code->path.empty()) {
    append(text, "\n  at ", Hex{frame.context.pc}, " (generated code)");
  } else {
    append(text, "\n  at ", Untrusted{file_name_of(frame.code->path)}, "+",
           Hex{frame.context.pc - frame.code->image.base()});
  }
}

std::string backtrace(const Continuation& origin) {
  constexpr size_t most_frames = 40;
  std::string text;
  size_t count = 0;
  StackWalk walk(origin);
  const Frame& frame = walk.frame();
  while (walk.next()) {
    if (!frame.code || ++count > most_frames) continue;
    if (frame.called_host) text += "\n  through a callback of the host";
    append_location(text, frame);
  }
  if (count > most_frames) append(text, "\n  and ", count - most_frames, " more frames");
  if (walk.end() == StackWalk::End::damaged) {
    append_location(text, frame);
    text += ", whose unwind data or stack is damaged";
  }
  return text;
}

[[noreturn]] void fail_with(const std::string& message) {
  notice_resumption(0);  // the handler may leave by longjmp
  runtime::fatal_error(message);
}

}  // namespace

std::string report_exception(const ExceptionRecord& record, const Continuation& origin) {
  return describe(record) + backtrace(origin);
}

void fail_unhandled(const ExceptionRecord& record, const Continuation& origin) {
  fail_with("unhandled " + report_exception(record, origin));
}

void fail_fast(const ExceptionRecord& record, const Continuation& origin) {
  fail_with("a DLL ends the process with " + report_exception(record, origin));
}

void fail_with_backtrace(std::string_view cause, const ExceptionRecord* handled) {
  Context here;
  arch::win32_capture_context(&here);
  const ExceptionRecord* exception = nullptr;
  for (StackWalk walk({&here}); exception == nullptr && walk.next();) {
    const Marker* marker = walk.frame().marker;
    if (marker == nullptr || marker->exception == nullptr) continue;
    exception = marker->exception->cause != nullptr ? marker->exception->cause : marker->exception;
    if (exception->code == status::LONGJUMP) exception = nullptr;
  }
  if (exception == nullptr) exception = handled;
  fail_with(concat(cause, exception != nullptr ? " after " + describe(*exception) : "", backtrace({&here})));
}

}  // namespace dlgraft::win32::seh
