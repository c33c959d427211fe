// What a DLL's start-up code calls, and the ways to end the process in good order.
#include "base/text.h"
#include "os/process.h"
#include "os/system.h"
#include "os/thread.h"
#include "win32/crt/callbacks.h"
#include "win32/crt/errors.h"
#include "win32/crt/exports.h"
#include "win32/crt/stream_table.h"
#include "win32/kernel32/threads.h"
#include "win32/seh/report.h"
#include "win32/thread.h"

namespace dlgraft::win32::crt {
namespace {

using Procedure = void(WINAPI*)();
using Initializer = int(WINAPI*)();

// _onexit_table_t. Start-up code zeroes it, or sets it to all ones, and never looks inside.
struct ExitTable {
  Procedure* first;
  Procedure* last;
  Procedure* end;
};

constinit os::Mutex tables_mutex;
constinit ExitTable at_exit{};
constinit ExitTable at_quick_exit{};

int add_to_table(ExitTable* table, Procedure procedure) {
  if (table == nullptr) return -1;
  const os::Locked locked(tables_mutex);
  if (table->last == table->end) {
    const auto count = static_cast<size_t>(table->last - table->first);
    const size_t capacity = count * 2 + 32;
    auto* grown = static_cast<Procedure*>(std::realloc(table->first, capacity * sizeof(Procedure)));
    if (grown == nullptr) return -1;
    *table = {grown, grown + count, grown + capacity};
  }
  *table->last++ = procedure;
  return 0;
}

// One at a time, since a procedure may add others. Nothing once the table is empty.
std::optional<Procedure> take_last(ExitTable& table) {
  const os::Locked locked(tables_mutex);
  if (table.last != table.first) return *--table.last;
  std::free(table.first);
  table = {};
  return std::nullopt;
}

void run_process_table(ExitTable& table) {
  while (const auto procedure = take_last(table)) {
    if (is_still_loaded(*procedure)) call_dll(*procedure);
  }
}

void clean_up() {
  run_process_table(at_exit);
  flush_all_streams();
}

int add_exit_procedure(Procedure procedure) {
  static const int hooked = std::atexit([] { run_process_table(at_exit); });
  return hooked != 0 ? -1 : add_to_table(&at_exit, procedure);
}

[[noreturn]] void exit_at_once(int status) { os::end_process_at_once(status); }

}  // namespace

WIN32_EXPORT(crt, void, _initterm, (const Procedure* first, const Procedure* end)) {
  for (; first < end; ++first) {
    if (*first != nullptr) call_dll(*first);
  }
}

WIN32_EXPORT(crt, int, _initterm_e, (const Initializer* first, const Initializer* end)) {
  int status = 0;
  for (; first < end && status == 0; ++first) {
    if (*first != nullptr) status = call_dll(*first);
  }
  return status;
}

WIN32_EXPORT(crt, int, _initialize_onexit_table, (ExitTable * table)) {
  if (table == nullptr) return -1;
  if (table->first == table->end) *table = {};
  return 0;
}

CRT_EXPORT(_register_onexit_function, add_to_table);

WIN32_EXPORT(crt, int, _execute_onexit_table, (ExitTable * table)) {
  if (table == nullptr) return -1;
  while (const auto procedure = take_last(*table)) {
    if (*procedure != nullptr) call_dll(*procedure);
  }
  return 0;
}

// The older form of a DLL's own table, which the DLL walks and frees itself.
WIN32_EXPORT(msvcrt, Procedure, __dllonexit, (Procedure procedure, Procedure** first, Procedure** last)) {
  if (first == nullptr || last == nullptr) return nullptr;
  ExitTable table{*first, *last, *last};
  if (add_to_table(&table, procedure) != 0) return nullptr;
  *first = table.first;
  *last = table.last;
  return procedure;
}

// The start-up code of Visual C++ 2005 to 2013 hides the ends of that table.
WIN32_EXPORT_FROM_KERNEL32(msvcrt, _encode_pointer, EncodePointer);
WIN32_EXPORT_FROM_KERNEL32(msvcrt, _decode_pointer, DecodePointer);

WIN32_EXPORT(msvcrt, void*, _encoded_null, ()) {
  return call_dll(reinterpret_cast<void*(WINAPI*)(void*)>(const_cast<void*>(win32_kernel32_EncodePointer())), nullptr);
}

// It frees the names that those runtimes' type_info::name has made. That is not provided, so there are none.
WIN32_EXPORT(msvcrt, void, __clean_type_info_names_internal, (void* /*list*/)) {}

// The start-up code of Visual C++ 2015 calls these three. Later releases of vcruntime140 record nothing either.
WIN32_EXPORT(crt, void, __telemetry_main_invoke_trigger, (HMODULE)) {}
WIN32_EXPORT(crt, void, __telemetry_main_return_trigger, (HMODULE)) {}
WIN32_EXPORT_FROM_KERNEL32(crt, __vcrt_InitializeCriticalSectionEx, InitializeCriticalSectionEx);

CRT_EXPORT(_crt_atexit, add_exit_procedure);
WIN32_EXPORT_AS(msvcrt, atexit, add_exit_procedure);
WIN32_EXPORT(crt, int, _crt_at_quick_exit, (Procedure procedure)) { return add_to_table(&at_quick_exit, procedure); }

WIN32_EXPORT(msvcrt, Procedure, _onexit, (Procedure procedure)) {
  return add_exit_procedure(procedure) == 0 ? procedure : nullptr;
}

CRT_EXPORT(_cexit, clean_up);
CRT_EXPORT(_exit, exit_at_once);
CRT_EXPORT(_Exit, exit_at_once);

WIN32_EXPORT(crt, void, exit, (int status)) {
  clean_up();
  exit_process(static_cast<uint32_t>(status));
}

WIN32_EXPORT(crt, void, quick_exit, (int status)) {
  run_process_table(at_quick_exit);
  exit_at_once(status);
}

WIN32_EXPORT(crt, void, _amsg_exit, (int number)) {
  seh::fail_with_backtrace(concat("the start-up code of a DLL failed with runtime error R", 6000 + number));
}

WIN32_EXPORT(crt, void, __report_gsfailure, ()) { seh::fail_with_backtrace("a DLL overran a buffer on its stack"); }

WIN32_EXPORT(crt, uint32_t, _getpid, ()) { return os::process_id(); }

}  // namespace dlgraft::win32::crt
