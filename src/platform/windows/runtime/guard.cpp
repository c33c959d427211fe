#include "platform/windows/runtime/guard.h"

#include <cxxabi.h>
#include <malloc.h>

#include "pe/symbols.h"
#include "platform/windows/runtime/interposers.h"
#include "platform/windows/runtime/system_modules.h"
#include "platform/windows/thread_word.h"
#include "windows/describe_exception.h"
#include "windows/gcc_throw.h"
#include "windows/msvc_throw.h"

// In entry.S. The first calls dlgraft_run_guarded in a frame that has dlgraft_guard_handler, and the guard at this
// offset. The second is where that frame goes on.
extern "C" void dlgraft_guarded_frame(void*guard), dlgraft_guarded_return();

namespace dlgraft::windows {
namespace {

constexpr uint64_t guard_in_frame = 32;
constinit ThreadWord last_code;

class ProcessMemory final : public Memory {
 public:
  bool copy(uint64_t address, void* out, size_t size) const override {
    if (!fits(address, size, UINT64_MAX)) return false;
    for (uint64_t at = address; at < address + size; at = end_) {
      if (start_ <= at && at < end_) continue;
      MEMORY_BASIC_INFORMATION region;
      if (VirtualQuery(pointer_to(Address(at)), &region, sizeof region) == 0 || region.State != MEM_COMMIT ||
          (region.Protect & (PAGE_NOACCESS | PAGE_GUARD | PAGE_EXECUTE)) != 0) {
        return false;
      }
      start_ = address_of(region.BaseAddress).value;
      end_ = start_ + region.RegionSize;
    }
    std::memcpy(out, pointer_to(Address(address)), size);
    return true;
  }

 private:
  // The last range that was found to be readable.
  mutable uint64_t start_ = 0;
  mutable uint64_t end_ = 0;
};

// Of the frames in dlgraft's DLLs. Taking it needs no memory and little stack, since the stack may have overflowed.
class Backtrace {
 public:
  // Up to the frame whose stack pointer is `end`.
  void take(CONTEXT context, uint64_t end) {
    for (uint64_t below = 0; has_served_loader() && context.Rsp > below && context.Rsp < end && context.Rip != 0;) {
      below = context.Rsp;
      if (served_loader().module_at(Address(context.Rip)) && count_++ < most_frames)
        frames_[count_ - 1] = Address(context.Rip);
      DWORD64 base = 0;
      if (RUNTIME_FUNCTION* const function = RtlLookupFunctionEntry(context.Rip, &base, nullptr)) {
        void* handler_data = nullptr;
        DWORD64 establisher = 0;
        RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context.Rip, function, &context, &handler_data, &establisher,
                         nullptr);
      } else {
        context.Rip = *pointer_to<uint64_t>(Address(context.Rsp));
        context.Rsp += sizeof(uint64_t);
      }
    }
  }

  bool empty() const { return count_ == 0; }

  std::string text() const {
    std::string lines;
    for (const Address frame : std::span(frames_).first(std::min(count_, most_frames))) {
      const auto view = served_loader().module_at(frame);
      if (!view) continue;
      const LinkAddress rva(frame - address_of(view->handle()));
      append(lines, "\n  at ", Untrusted{file_name_of(view->path)}, "+", Hex{rva.value},
             pe::nearest_export(*served_loader().image(view->handle()), rva));
    }
    if (count_ > most_frames) append(lines, "\n  and ", count_ - most_frames, " more frames");
    return lines;
  }

 private:
  static constexpr size_t most_frames = 40;

  Address frames_[most_frames];
  size_t count_ = 0;
};

struct Guard {
  FunctionRef<void()> body;
  HostsExceptions hosts;
  bool has_taken = false;
  ExceptionRecord record = {};
  Backtrace backtrace = {};
  std::string description = {};
};

bool is_executable(uint64_t address) {
  MEMORY_BASIC_INFORMATION region;
  return VirtualQuery(pointer_to(Address(address)), &region, sizeof region) != 0 && region.State == MEM_COMMIT &&
         (region.Protect & (PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY)) != 0;
}

// For code of a DLL whose failure would only hide the exception that is being reported.
void call_quietly(FunctionRef<void()> body) {
  Guard guard{body, HostsExceptions::are_taken};
  guard.description = "unread";
  dlgraft_guarded_frame(&guard);
}

// While what the record points at is still there.
void describe(Guard& guard) noexcept try {
  if (!guard.description.empty()) return;
  guard.description = describe_exception(guard.record, ProcessMemory(), [](uint64_t what, uint64_t object) {
    uint64_t text = 0;
    if (is_executable(what)) call_quietly([&] { text = pointer_to<uint64_t(uint64_t)>(Address(what))(object); });
    return text;
  });
} catch (const std::bad_alloc&) {
  return;
}

// It lies on the thrower's stack, so it goes before the unwind, as it does for an __except block.
void destroy_msvc_object(const ExceptionRecord& record) {
  const auto info =
      is_msvc_record(record) ? ProcessMemory().read<ThrowInfo>(record.parameters[throw_info]) : std::nullopt;
  const uint64_t destructor = info && info->destructor != 0 ? record.parameters[image_base] + info->destructor : 0;
  if (destructor == 0 || !is_executable(destructor)) return;
  call_quietly([&] { pointer_to<void(uint64_t)>(Address(destructor))(record.parameters[thrown_object]); });
}

// A function of the C++ runtime that has `code`. Null if that does not export it, unless it is dlgraft's own.
void* function_beside(Address code, const char* name, void* own) {
  if (const auto view = has_served_loader() ? served_loader().module_at(code) : std::nullopt) {
    return served_loader().symbol(view->handle(), {name});
  }
  void* module = nullptr;
  void* own_module = nullptr;
  if (RtlPcToFileHeader(pointer_to(code), &module) == RtlPcToFileHeader(own, &own_module)) return own;
  return module != nullptr ? export_of(static_cast<HMODULE>(module), {name}) : nullptr;
}

// As a catch block would, so that std::uncaught_exceptions() stays right.
void destroy_gcc_object(GccUnwindHeader& header) {
  constexpr int caught_by_another_language = 1;
  void* const begin =
      function_beside(Address(header.release), "__cxa_begin_catch", reinterpret_cast<void*>(abi::__cxa_begin_catch));
  void* const end =
      function_beside(Address(header.release), "__cxa_end_catch", reinterpret_cast<void*>(abi::__cxa_end_catch));
  call_quietly([&] {
    if (begin != nullptr && end != nullptr) {
      reinterpret_cast<void* (*)(GccUnwindHeader*)>(begin)(&header);
      reinterpret_cast<void (*)()>(end)();
    } else if (is_executable(header.release)) {
      pointer_to<void(int, GccUnwindHeader*)>(Address(header.release))(caught_by_another_language, &header);
    }
  });
}

}  // namespace

extern "C" void dlgraft_run_guarded(void* guard) { static_cast<Guard*>(guard)->body(); }

extern "C" EXCEPTION_DISPOSITION dlgraft_guard_handler(EXCEPTION_RECORD* raised, void* frame, CONTEXT* context,
                                                       DISPATCHER_CONTEXT* dispatcher) {
  Guard& guard = **pointer_to<Guard*>(address_of(frame) + guard_in_frame);
  guard.backtrace = {};
  guard.backtrace.take(*context, address_of(frame).value);
  if (guard.backtrace.empty() && guard.hosts == HostsExceptions::pass) return ExceptionContinueSearch;
  static_assert(sizeof guard.record == sizeof *raised);
  std::memcpy(static_cast<void*>(&guard.record), raised, sizeof *raised);
  guard.has_taken = true;
  if (raised->ExceptionCode != EXCEPTION_STACK_OVERFLOW) describe(guard);
  destroy_msvc_object(guard.record);
  if (GccUnwindHeader* const header = GccUnwindHeader::of(guard.record, ProcessMemory())) {
    header->target_frame = address_of(frame).value;
    header->target_pc = address_of(dlgraft_guarded_return).value;
  }
  CONTEXT scratch;
  RtlUnwindEx(frame, reinterpret_cast<void*>(dlgraft_guarded_return), raised, nullptr, &scratch,
              dispatcher->HistoryTable);
  return ExceptionContinueSearch;
}

Result<void> call_guarded(FunctionRef<void()> body, HostsExceptions hosts) {
  Guard guard{body, hosts};
  dlgraft_guarded_frame(&guard);
  if (!guard.has_taken) return {};
  last_code.set(guard.record.code);
  if (guard.record.code == EXCEPTION_STACK_OVERFLOW) _resetstkoflw();
  describe(guard);
  if (GccUnwindHeader* const header = GccUnwindHeader::of(guard.record, ProcessMemory())) destroy_gcc_object(*header);
  return fail(DLGRAFT_ERROR_EXCEPTION, guard.description, guard.backtrace.text());
}

uint32_t last_guarded_code() { return static_cast<uint32_t>(last_code.get()); }

std::string backtrace_from_here() {
  CONTEXT here;
  RtlCaptureContext(&here);
  ULONG_PTR stack_start = 0;
  ULONG_PTR stack_end = 0;
  GetCurrentThreadStackLimits(&stack_start, &stack_end);
  Backtrace backtrace;
  backtrace.take(here, stack_end);
  return backtrace.text();
}

}  // namespace dlgraft::windows
