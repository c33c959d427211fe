// __CxxFrameHandler3: try, catch and destructors in code for MSVC's ABI.
//
// The compiler numbers the states of a function. Each state knows its parent, and the funclet that destroys what it
// has added to that parent. A catch block is a funclet too. It runs above the thrower's frames, which hold the
// exception object, while its function's frame still stands at the call that threw.
#include "win32/export.h"
#include "win32/seh/catcher.h"
#include "win32/seh/cxx_state.h"
#include "win32/seh/stack_walk.h"
#include "win32/seh/unwind.h"

namespace dlgraft::win32::seh {
namespace {

using State = int32_t;
constexpr State outermost_state = -1;

// FuncInfo. In all these tables, positions are RVAs.
struct FunctionInfo {
  static constexpr uint32_t only_cxx_exceptions = 1;  // /EHs
  static constexpr uint32_t is_noexcept = 4;

  uint32_t magic;
  int32_t state_count;
  uint32_t states;
  uint32_t try_count;
  uint32_t try_blocks;
  uint32_t range_count;
  uint32_t ranges;
  uint32_t unused[2];
  uint32_t flags;
};

struct StateEntry {
  State parent;
  uint32_t destructor;
};

// Inner blocks come first. The states of its catch blocks follow its own.
struct TryBlock {
  State first;
  State last;
  State last_of_catches;
  uint32_t catch_count;
  uint32_t catches;
};

struct CatchClause {
  static constexpr uint32_t by_reference = 0x08;
  static constexpr uint32_t only_cxx_exceptions = 0x40;

  uint32_t flags;
  uint32_t type;      // zero for catch (...)
  int32_t parameter;  // from the establisher frame; zero if it has no name
  uint32_t funclet;
  uint32_t parent_frame;
};

struct StateRange {
  uint32_t begin;
  State state;
};

// Once a frame has lost some of its objects, its pc no longer tells its state. The scope index does.
DWORD scope_index_for(State state) { return static_cast<DWORD>(state - outermost_state) + 1; }
State state_from(DWORD scope_index) { return static_cast<State>(scope_index - 1) + outermost_state; }

// Where the handlers find, in the record that unwinds to a catch block, the state to go to.
constexpr size_t target_state_parameter = 3;

// A catch block while it runs.
class RunningCatch final : public Marker {
 public:
  RunningCatch(ExceptionRecord& record, Context& context) : record_(record), thread_(per_thread<CxxState>()) {
    outer_exception_ = std::exchange(thread_.current_exception, &record);
    outer_context_ = std::exchange(thread_.current_context, &context);
    thread_.hold(caught_, record.parameters[1]);
  }

  void on_search(Raised& raised) override {
    // A DLL with a runtime of its own may rethrow what this one has caught.
    if (is_bare_rethrow(raised.record)) raised.record = fresh_copy();
    rethrown_ = raised.record.code == record_.code && raised.record.parameters[1] == record_.parameters[1];
  }

  void on_unwind() override { leave(!rethrown_); }

  void leave(bool destroys) {
    thread_.release(caught_);
    thread_.current_exception = outer_exception_;
    thread_.current_context = outer_context_;
    if (destroys) destroy_unless_caught(record_);
  }

 private:
  ExceptionRecord fresh_copy() const {
    ExceptionRecord copy = record_;
    copy.flags = noncontinuable;
    return copy;
  }

  const ExceptionRecord& record_;
  CxxState& thread_;
  ExceptionRecord* outer_exception_;
  Context* outer_context_;
  CaughtObject caught_{};
  bool rethrown_ = false;
};

// A frame of a function, or of one of its catch funclets.
class CxxFrame {
 public:
  explicit CxxFrame(DispatcherContext& dispatcher)
      : dispatcher_(dispatcher), image_(dispatcher.image_base), function_frame_(dispatcher.establisher) {
    constexpr uint32_t magic_bits = 0x1fffffff;
    const auto rva = image_.read<uint32_t>(dispatcher.rva_of(dispatcher.handler_data));
    info_ = (rva ? image_.read<FunctionInfo>(*rva) : std::nullopt).value_or(FunctionInfo{});
    const uint64_t version = (info_.magic & magic_bits) - msvc_magic;
    if (version > 2) info_ = {};
    if (version < 2) info_.flags = 0;
    state_ = dispatcher.scope_index != 0 ? state_from(dispatcher.scope_index) : state_at(dispatcher.current_rva());
    find_enclosing_catch();
  }

  bool has(uint32_t flag) const { return (info_.flags & flag) != 0; }
  bool is_funclet() const { return catch_of_.has_value(); }
  bool has_try_blocks() const { return info_.try_count != 0; }

  void unwind(const ExceptionRecord& record) {
    if (!record.has(target_unwind)) return destroy_down_to(catch_of_ ? catch_of_->last : outermost_state);
    if (record.is(status::UNWIND_CONSOLIDATE, target_state_parameter + 1)) {
      return destroy_down_to(static_cast<State>(record.parameters[target_state_parameter]));
    }
    const uint64_t pc = record.is(status::LONGJUMP, 1) ? pointer_to<JumpBuffer>(Address(record.parameters[0]))->pc
                                                       : dispatcher_.target_pc;
    destroy_down_to(state_at(dispatcher_.rva_of(pc)));
  }

  // It returns if no catch clause matches.
  void try_to_catch(ExceptionRecord& record, Context& context) {
    const auto thrown = MsvcException::of(record);
    for (uint32_t i = 0; const auto block = entry<TryBlock>(info_.try_blocks, info_.try_count, i); ++i) {
      if (state_ < block->first || state_ > block->last) continue;
      if (catch_of_ && block->first <= catch_of_->last) continue;  // it belongs to an older frame
      for (uint32_t j = 0; const auto clause = entry<CatchClause>(block->catches, block->catch_count, j); ++j) {
        const auto funclet = image_.code_at(clause->funclet);
        if (funclet && bind(*clause, thrown)) run_catch(*block, *funclet, record, context);
      }
    }
  }

 private:
  template <typename Entry>
  std::optional<Entry> entry(uint64_t table, uint64_t count, uint64_t index) const {
    return index < count ? image_.read<Entry>(table + index * sizeof(Entry)) : std::nullopt;
  }

  std::optional<StateEntry> entry_of(State state) const {
    if (state < 0 || state >= info_.state_count) return std::nullopt;
    const auto found = image_.read<StateEntry>(info_.states + static_cast<uint64_t>(state) * sizeof(StateEntry));
    return found && found->parent < state ? found : std::nullopt;
  }

  State state_at(uint32_t rva) const {
    State state = outermost_state;
    for (uint32_t i = 0; const auto range = entry<StateRange>(info_.ranges, info_.range_count, i); ++i) {
      if (range->begin > rva) break;
      state = range->state;
    }
    return state;
  }

  void find_enclosing_catch() {
    for (uint32_t i = 0; const auto block = entry<TryBlock>(info_.try_blocks, info_.try_count, i); ++i) {
      for (uint32_t j = 0; const auto clause = entry<CatchClause>(block->catches, block->catch_count, j); ++j) {
        if (clause->funclet != dispatcher_.function->begin) continue;
        const uint64_t slot = arch::windows::parent_frame_slot(dispatcher_.establisher, clause->parent_frame);
        catch_of_ = block;
        if (!LiveMemory::with_stack().copy(slot, &function_frame_, sizeof function_frame_)) info_ = {};
        return;
      }
    }
  }

  void destroy_down_to(State target) {
    int& uncaught_count = per_thread<CxxState>().uncaught_count;
    for (auto step = entry_of(state_); step && state_ > target; step = entry_of(state_)) {
      state_ = step->parent;
      dispatcher_.scope_index = scope_index_for(state_);
      const auto destructor = step->destructor != 0 ? image_.code_at(step->destructor) : std::nullopt;
      if (!destructor) continue;
      const auto finish = [&] { --uncaught_count; };
      ++uncaught_count;
      call_without_throwing([&] { run_funclet(*destructor, 0, function_frame_, dispatcher_.registers); }, finish);
      finish();
    }
  }

  // If the clause matches, initialises its parameter.
  bool bind(const CatchClause& clause, const std::optional<MsvcException>& thrown) const {
    if (clause.type == 0 || image_.read<char>(clause.type + type_name_offset) == 0) {
      return thrown || (clause.flags & CatchClause::only_cxx_exceptions) == 0;
    }
    const auto type = thrown ? thrown->as_type(image_, clause.type) : std::nullopt;
    const bool by_reference = (clause.flags & CatchClause::by_reference) != 0;
    if (!type || (thrown->qualifiers() & ~clause.flags) != 0) return false;
    if ((type->flags & CatchableType::by_reference_only) != 0 && !by_reference) return false;
    if (clause.parameter != 0) {
      const uint64_t parameter = function_frame_ + static_cast<uint64_t>(clause.parameter);
      call_without_throwing([&] { thrown->copy_to(parameter, *type, by_reference); });
    }
    return true;
  }

  [[noreturn]] void run_catch(const TryBlock& block, Address funclet, ExceptionRecord& record, Context& context) const {
    const State outside = entry_of(block.first).value_or(StateEntry{outermost_state, 0}).parent;
    ExceptionRecord unwinding_record{
        .code = status::UNWIND_CONSOLIDATE, .flags = noncontinuable, .cause = &record, .parameter_count = 4};
    unwinding_record.parameters[target_state_parameter] = static_cast<uint64_t>(outside);
    Context target;
    unwind_frames(unwinding_record, {dispatcher_.establisher, dispatcher_.pc}, target);

    const DWORD scope_index = scope_index_for(outside);
    const Continuation at_target{&target, dispatcher_.pc_is_return_address == 0, &scope_index};
    const arch::FuncletRegisters registers(target);
    RunningCatch running(record, context);
    running.continuation = at_target;
    uint64_t pc = 0;
    running.call([&] { pc = run_funclet(funclet, 0, function_frame_, &registers); });
    Marker leaving;
    leaving.continuation = at_target;
    leaving.call([&] { running.leave(true); });
    target.pc = pc;
    resume(target);
  }

  DispatcherContext& dispatcher_;
  ImageMemory image_;
  FunctionInfo info_{};
  State state_;
  std::optional<TryBlock> catch_of_;
  uint64_t function_frame_;
};

// Around the function of _set_se_translator. What that throws is offered to one frame, and else dropped.
class Translation final : public Catcher {
 public:
  explicit Translation(CxxFrame& frame) : frame_(frame) {}

  void on_search(Raised& raised) override {
    if (!MsvcException::of(raised.record) || std::exchange(offered_, true)) return;
    frame_.try_to_catch(raised.record, raised.context);
    take(raised.record);
  }

 private:
  CxxFrame& frame_;
  bool offered_ = false;
};

void search(CxxFrame& frame, ExceptionRecord& record, Context& context) {
  const CxxState& thread = per_thread<CxxState>();
  if (is_bare_rethrow(record)) {
    if (thread.current_exception == nullptr) return;
    record = *thread.current_exception;
    record.flags = noncontinuable;
  }
  const bool is_cxx = record.code == msvc_exception_code;
  if (!is_cxx && record.code == status::BREAKPOINT) return;
  if (!is_cxx && thread.translator != nullptr && frame.has_try_blocks()) {
    ExceptionPointers pointers{&record, &context};
    Translation(frame).call([&] { call_dll(thread.translator, record.code, &pointers); });
  }
  frame.try_to_catch(record, context);
  if (is_cxx && frame.has(FunctionInfo::is_noexcept) && !frame.is_funclet()) terminate();
}

}  // namespace

WIN32_EXPORT(crt, Disposition, __CxxFrameHandler3,
             (ExceptionRecord * record, uint64_t /*establisher*/, Context* context, DispatcherContext* dispatcher)) {
  CxxFrame frame(*dispatcher);
  const bool is_synchronous = record->code == msvc_exception_code || record->code == status::UNWIND_CONSOLIDATE ||
                              record->code == status::LONGJUMP;
  if (!is_synchronous && frame.has(FunctionInfo::only_cxx_exceptions)) return Disposition::continue_search;
  if (record->has(unwinding | exit_unwind)) {
    frame.unwind(*record);
  } else {
    search(frame, *record, *context);
  }
  return Disposition::continue_search;
}
WIN32_EXPORT_AS(crt, __CxxFrameHandler, api___CxxFrameHandler3);
WIN32_EXPORT_AS(crt, __CxxFrameHandler2, api___CxxFrameHandler3);

}  // namespace dlgraft::win32::seh
