// __try with __except and __finally.
#include "win32/export.h"
#include "win32/seh/cxx_state.h"
#include "win32/seh/stack_walk.h"
#include "win32/seh/unwind.h"

namespace dlgraft::win32::seh {
namespace {

// One range of a __try block. Inner blocks come first.
struct Scope {
  uint32_t begin;
  uint32_t end;
  uint32_t funclet;       // the filter or the __finally block; 1 for a filter that always accepts
  uint32_t except_block;  // zero for a __finally

  bool holds(uint32_t rva) const { return rva >= begin && rva < end; }
};

class ScopeTable {
 public:
  explicit ScopeTable(const DispatcherContext& dispatcher)
      : image_(dispatcher.image_base), start_(dispatcher.rva_of(dispatcher.handler_data)) {}

  // Nothing past the end.
  std::optional<Scope> at(uint64_t index) const {
    if (index >= image_.read<uint32_t>(start_).value_or(0)) return std::nullopt;
    return image_.read<Scope>(start_ + 4 + index * sizeof(Scope));
  }

  // Whether `rva` lies in any range of the same block.
  bool block_holds(const Scope& scope, uint32_t rva) const {
    for (uint64_t i = 0; const auto other = at(i); ++i) {
      if (other->funclet == scope.funclet && other->except_block == scope.except_block && other->holds(rva))
        return true;
    }
    return false;
  }

  std::optional<Address> code_at(uint32_t rva) const { return image_.code_at(rva); }

 private:
  ImageMemory image_;
  uint64_t start_;
};

void run_finally_blocks(const ExceptionRecord& record, DispatcherContext& dispatcher) {
  const ScopeTable table(dispatcher);
  const uint32_t target = dispatcher.rva_of(dispatcher.target_pc);
  while (const auto scope = table.at(dispatcher.scope_index)) {
    ++dispatcher.scope_index;  // first, so that an exception from the block does not run it again
    if (!scope->holds(dispatcher.current_rva())) continue;
    if (record.has(target_unwind) && (scope->except_block == target || table.block_holds(*scope, target))) return;
    if (const auto block = scope->except_block == 0 ? table.code_at(scope->funclet) : std::nullopt) {
      run_funclet(*block, TRUE, dispatcher.establisher, dispatcher.registers);
    }
  }
}

Disposition run_filters(ExceptionPointers pointers, const DispatcherContext& dispatcher) {
  const ScopeTable table(dispatcher);
  for (uint64_t i = dispatcher.scope_index; const auto scope = table.at(i); ++i) {
    if (!scope->holds(dispatcher.current_rva()) || scope->except_block == 0) continue;
    const auto block = table.code_at(scope->except_block);
    const auto filter = table.code_at(scope->funclet);
    if (!block || (!filter && scope->funclet != execute_handler)) continue;
    const LONG answer = scope->funclet == execute_handler
                            ? execute_handler
                            : static_cast<LONG>(run_funclet(*filter, address_of(&pointers).value,
                                                            dispatcher.establisher, dispatcher.registers));
    if (answer < 0) return Disposition::continue_execution;
    if (answer == continue_search) continue;

    Context context;
    unwind_frames(*pointers.record, {dispatcher.establisher, block->value, pointers.record->code}, context);
    context.pc = block->value;
    context.result() = pointers.record->code;
    Marker after_unwind;
    after_unwind.continuation = {&context};
    after_unwind.call([&] { destroy_unless_caught(*pointers.record); });
    resume(context);
  }
  return Disposition::continue_search;
}

}  // namespace

WIN32_EXPORT(crt, Disposition, __C_specific_handler,
             (ExceptionRecord * record, uint64_t /*establisher*/, Context* context, DispatcherContext* dispatcher)) {
  if (!record->has(unwinding | exit_unwind)) return run_filters({record, context}, *dispatcher);
  run_finally_blocks(*record, *dispatcher);
  return Disposition::continue_search;
}
WIN32_EXPORT_AS(kernel32, __C_specific_handler, api___C_specific_handler);

WIN32_EXPORT(crt, Disposition, __C_specific_handler_noexcept,
             (ExceptionRecord * record, uint64_t establisher, Context* context, DispatcherContext* dispatcher)) {
  const Disposition answer = api___C_specific_handler(record, establisher, context, dispatcher);
  if (answer == Disposition::continue_search && record->code == msvc_exception_code && !record->has(unwinding)) {
    terminate();
  }
  return answer;
}

}  // namespace dlgraft::win32::seh
