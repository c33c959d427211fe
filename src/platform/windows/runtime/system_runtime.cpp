// Windows itself, as the loader sees it.
#include "platform/windows/loader/debugger.h"
#include "platform/windows/runtime/guard.h"
#include "platform/windows/runtime/interposers.h"
#include "platform/windows/runtime/system_modules.h"
#include "platform/windows/runtime/tls_helper.h"
#include "runtime/fatal.h"

// Thunk targets, in entry.S. Each jumps to the function with which its context starts, and passes that context as its
// first argument or as its fourth.
extern "C" void dlgraft_context_first(), dlgraft_context_fourth();

namespace dlgraft::windows {
namespace {

constinit std::atomic<Loader*> the_loader{nullptr};

// A DLL of the host's may have an export of the same name.
const Interposer* interposer_for(HMODULE module, std::string_view name, void* system) {
  const Interposer* found = nullptr;
  for (const std::span<const Interposer> list : {module_interposers(), process_interposers(), throw_interposers()}) {
    if (const auto row = std::ranges::find(list, name, &Interposer::name); row != list.end()) found = &*row;
  }
  if (found == nullptr && !starts_threads(name)) return nullptr;
  if (!is_shared_name(file_name_of(platform::path_of_module(module)))) return nullptr;
  return found != nullptr ? found : thread_interposer(system);
}

class FunctionTable final : public Registration {
 public:
  ~FunctionTable() override {
    if (entries_ != nullptr) RtlDeleteFunctionTable(entries_);
  }

  Result<void> add(const ModuleView& module) {
    const size_t count = module.exception_table.size() / sizeof(RUNTIME_FUNCTION);
    const auto entries = module.exception_table.array<RUNTIME_FUNCTION>(0, count);
    // Windows would take an entry's word for it, and so unwind other code by this DLL's tables.
    const auto is_outside = [&](const RUNTIME_FUNCTION& entry) {
      return std::max(entry.BeginAddress, entry.EndAddress) > module.image.size();
    };
    if (!entries || std::ranges::any_of(*entries, is_outside))
      return bad_image("its table of functions for unwinding is damaged");
    auto* const first = const_cast<RUNTIME_FUNCTION*>(entries->data());
    if (count == 0) return {};
    if (!RtlAddFunctionTable(first, static_cast<DWORD>(count), address_of(module.handle()).value))
      throw std::bad_alloc();
    entries_ = first;
    return {};
  }

 private:
  RUNTIME_FUNCTION* entries_ = nullptr;
};

// A family is one module, by its handle. Zero has no exports.
class SystemRuntime final : public WindowsRuntime {
  std::optional<Family> family_of(std::string_view dll) const override {
    const HMODULE module = shared_module(dll);
    return module != nullptr ? std::optional(Family(dlgraft::address_of(module).value)) : std::nullopt;
  }
  bool delays_loads() const override { return true; }
  bool is_provided(Family /*family*/) const override { return true; }
  std::optional<Export> find_export(Family family, const pe::SymbolName& symbol) const override {
    const auto module = reinterpret_cast<HMODULE>(family);
    void* const address = module != nullptr ? export_of(module, symbol) : nullptr;
    if (address == nullptr) return std::nullopt;
    const std::string_view name = symbol.is_ordinal() ? name_of_ordinal(module, symbol.ordinal) : symbol.name;
    return Export{.record = address, .name = name, .stand_in = interposer_for(module, name, address)};
  }
  const char* why_dll_is_unsupported(std::string_view /*dll*/) const override { return nullptr; }
  const char* why_import_is_unsupported(std::string_view /*name*/) const override { return nullptr; }

  void serve(Loader& loader) override { the_loader = &loader; }

  void* address_of(const Export& found) override {
    const auto* const own = static_cast<const Interposer*>(found.stand_in);
    return own != nullptr ? own->function : const_cast<void*>(found.record);
  }
  Address caller_noting_target(const Export& found) const override {
    const auto* const own = static_cast<const Interposer*>(found.stand_in);
    return own != nullptr && own->needs_caller ? dlgraft::address_of(dlgraft_context_fourth) : Address();
  }
  Address entering_target() const override { return {}; }
  Address reporting_target() const override { return dlgraft::address_of(dlgraft_context_first); }
  Result<void*> callback_for(void* function) override { return function; }
  Result<void*> import_from_host(void* address) override { return address; }
  Result<std::unique_ptr<TlsIndex>> reserve_tls(const TlsTemplate& contents) override {
    return load_tls_helper(contents);
  }
  Result<std::unique_ptr<Registration>> publish(const ModuleView& module) override {
    auto table = std::make_unique<FunctionTable>();
    DLGRAFT_TRY(table->add(module));
    loader::tell_debugger(module.path, dlgraft::address_of(module.handle()), module.image.size());
    return table;
  }

  // Windows has given every thread all that it needs.
  Result<void> try_to_attach_thread() override { return {}; }
  void attach_thread() override {}
  void with_new_threads_held(FunctionRef<void()> body) override { with_started_threads_held(body); }
  Result<bool> call_entry_point(Address function, ModuleHandle module, Reason reason, bool is_process_ending) override {
    uint8_t answer = 0;  // Windows looks at the low byte alone
    const auto call = [&] {
      answer = pointer_to<uint8_t(ModuleHandle, Reason, uintptr_t)>(function)(module, reason, is_process_ending);
    };
    DLGRAFT_TRY(call_guarded(call, HostsExceptions::are_taken));
    return answer != 0;
  }
  Result<void> guarded_call(FunctionRef<void()> body) override { return call_guarded(body, HostsExceptions::pass); }
  Result<void> set_hardware_exceptions(bool enabled) override {
    return enabled ? Result<void>()
                   : fail(DLGRAFT_ERROR_UNSUPPORTED, "on Windows a fault is always a structured exception");
  }
  uint32_t last_exception_code() const override { return last_guarded_code(); }
  uint32_t last_error() const override { return GetLastError(); }
  [[noreturn]] void fail_with_backtrace(std::string_view cause) override {
    runtime::fatal_error(concat(cause, backtrace_from_here()));
  }

  void lock_for_fork() noexcept override {}
  void unlock_after_fork() noexcept override {}
};

constinit SystemRuntime system_runtime;

void NTAPI on_thread_event(void* /*module*/, DWORD reason, void* /*reserved*/) try {
  Loader* const loader = the_loader;
  if (loader == nullptr) return;
  const platform::InsideSystemLoader inside;
  if (reason == DLL_THREAD_ATTACH) loader->thread_attached();
  if (reason == DLL_THREAD_DETACH) loader->thread_detaching();
} catch (const std::bad_alloc&) {
  return;  // the DLLs take it for a thread that is older than they are
}
DLGRAFT_TLS_CALLBACK(on_thread_event);

}  // namespace

Loader& served_loader() { return *the_loader; }
bool has_served_loader() { return the_loader != nullptr; }

WindowsRuntime& windows_runtime() { return system_runtime; }

}  // namespace dlgraft::windows
