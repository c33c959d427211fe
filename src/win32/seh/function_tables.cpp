#include "win32/seh/function_tables.h"

#include <algorithm>

#include "os/thread.h"
#include "win32/export.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {
namespace {

using TableCallback = const RuntimeFunction*(WINAPI*)(uint64_t address, void* argument);

struct DynamicTable {
  uint64_t identifier = 0;  // for RtlDeleteFunctionTable; a growable table has none
  uint64_t base = 0;
  uint64_t size = 0;  // of the code; zero if only the entries tell
  std::span<const RuntimeFunction> functions = {};
  bool sorted = true;
  size_t capacity = 0;
  TableCallback callback = nullptr;
  void* callback_argument = nullptr;
  DynamicTable* next = nullptr;

  const RuntimeFunction* find(uint64_t address) const {
    if (address - base > UINT32_MAX) return nullptr;
    const ImageMemory image(base);
    const size_t step = sorted ? functions.size() : 1;
    for (size_t i = 0; i < functions.size(); i += step) {
      const auto* found =
          arch::windows::find_function({image, functions.subspan(i, step)}, static_cast<uint32_t>(address - base));
      if (found != nullptr) return found;
    }
    return nullptr;
  }
};

constinit os::Mutex tables_mutex;
constinit std::atomic<DynamicTable*> newest_table{nullptr};

DynamicTable* add_table(const DynamicTable& description) {
  auto* table = new (std::nothrow) DynamicTable(description);
  const os::Locked locked(tables_mutex);
  if (table != nullptr) table->next = newest_table.exchange(table);
  return table;
}

bool remove_table(FunctionRef<bool(const DynamicTable&)> matches) {
  const os::Locked locked(tables_mutex);
  for (DynamicTable *before = nullptr, *table = newest_table; table != nullptr; before = table, table = table->next) {
    if (!matches(*table)) continue;
    if (before != nullptr) {
      before->next = table->next;
    } else {
      newest_table = table->next;
    }
    delete table;
    return true;
  }
  return false;
}

// A copy, so that its callback can run outside the lock.
std::optional<DynamicTable> table_for(uint64_t address) {
  if (newest_table.load() == nullptr) return std::nullopt;
  const os::Locked locked(tables_mutex);
  for (const DynamicTable* table = newest_table; table != nullptr; table = table->next) {
    if (table->size != 0 ? address - table->base < table->size : table->find(address) != nullptr) return *table;
  }
  return std::nullopt;
}

}  // namespace

std::optional<WindowsCode> find_code(uint64_t address) {
  if (const auto module = module_at(address)) {
    const ImageMemory image(address_of(module->image.data()).value, module);
    const auto functions = module->exception_table.as_array<RuntimeFunction>();
    const auto* function =
        arch::windows::find_function({image, functions}, static_cast<uint32_t>(address - image.base()));
    return WindowsCode{image, functions, function, module->path};
  }
  const auto table = table_for(address);
  if (!table) return std::nullopt;
  const RuntimeFunction* function =
      table->callback != nullptr ? call_dll(table->callback, address, table->callback_argument) : table->find(address);
  return WindowsCode{ImageMemory(table->base), table->functions.first(table->sorted ? table->functions.size() : 0),
                     function, ""};
}

bool is_windows_code(uint64_t address) { return module_at(address) || table_for(address); }

WIN32_EXPORT(kernel32, BOOLEAN, RtlAddFunctionTable, (const RuntimeFunction* entries, DWORD count, uint64_t base)) {
  const std::span functions(entries, count);
  const bool sorted = std::ranges::is_sorted(functions, {}, &RuntimeFunction::begin);
  return add_table({.identifier = address_of(entries).value, .base = base, .functions = functions, .sorted = sorted}) !=
         nullptr;
}

WIN32_EXPORT(kernel32, BOOLEAN, RtlInstallFunctionTableCallback,
             (uint64_t identifier, uint64_t base, DWORD size, TableCallback callback, void* argument,
              const WCHAR* /*dll_for_debuggers*/)) {
  if (identifier % 4 != 3) return FALSE;
  return add_table({.identifier = identifier,
                    .base = base,
                    .size = size,
                    .callback = callback,
                    .callback_argument = argument}) != nullptr;
}

WIN32_EXPORT(kernel32, BOOLEAN, RtlDeleteFunctionTable, (uint64_t identifier)) {
  return identifier != 0 && remove_table([&](const DynamicTable& table) { return table.identifier == identifier; });
}

WIN32_EXPORT(kernel32, NTSTATUS, RtlAddGrowableFunctionTable,
             (void** handle, const RuntimeFunction* entries, DWORD count, DWORD capacity, uint64_t low,
              uint64_t high)) {
  *handle = add_table({.base = low, .size = high - low, .functions = {entries, count}, .capacity = capacity});
  return *handle != nullptr ? 0 : status::NO_MEMORY;
}

WIN32_EXPORT(kernel32, void, RtlGrowFunctionTable, (DynamicTable * table, DWORD count)) {
  const os::Locked locked(tables_mutex);
  if (count > table->functions.size() && count <= table->capacity) table->functions = {table->functions.data(), count};
}

WIN32_EXPORT(kernel32, void, RtlDeleteGrowableFunctionTable, (void* handle)) {
  remove_table([&](const DynamicTable& table) { return &table == handle; });
}

WIN32_EXPORT(kernel32, const RuntimeFunction*, RtlLookupFunctionEntry,
             (uint64_t address, uint64_t* image_base, void* /*history_table*/)) {
  const auto code = find_code(address);
  *image_base = code ? code->image.base() : 0;
  return code ? code->function : nullptr;
}

WIN32_EXPORT(kernel32, HMODULE, RtlPcToFileHeader, (uint64_t address, HMODULE* base)) {
  const auto module = module_at(address);
  return *base = module ? module->handle() : nullptr;
}

// Where it cannot unwind, it leaves a pc of zero, at which every stack walk ends.
WIN32_EXPORT(kernel32, uint64_t, RtlVirtualUnwind,
             (DWORD phases, uint64_t base, uint64_t pc, const RuntimeFunction* function, Context* context,
              uint64_t* handler_data, uint64_t* establisher, arch::windows::SavedAt* saved_at)) {
  const LiveMemory stack = LiveMemory::with_stack();
  *establisher = context->sp();
  if (function == nullptr) {
    if (!unwind_leaf(stack, *context)) context->pc = 0;
    return 0;
  }
  const auto module = module_at(base);
  const ImageMemory image(base, module);
  const arch::windows::Tables tables{image, (module ? module->exception_table : Bytes()).as_array<RuntimeFunction>()};
  const auto frame = unwind_function(tables, *function, static_cast<uint32_t>(pc - base), stack, *context, saved_at);
  context->pc = frame ? arch::without_signature(context->pc) : 0;
  if (!frame) return 0;
  *establisher = frame->establisher;
  if ((frame->handler_phases & phases) == 0) return 0;
  *handler_data = base + frame->handler_data;
  return base + frame->handler;
}

}  // namespace dlgraft::win32::seh
