// This folder, as the loader sees it.
#include "arch/native.h"
#include "os/jit_interface.h"
#include "win32/arch/windows_thunks.h"
#include "win32/callbacks.h"
#include "win32/crt/heap.h"
#include "win32/debugger/symbol_file.h"
#include "win32/kernel32/waitable.h"
#include "win32/module_loader.h"
#include "win32/seh/faults.h"
#include "win32/seh/guard.h"
#include "win32/seh/report.h"
#include "win32/shared_data.h"
#include "win32/static_tls.h"
#include "win32/thread.h"
#include "win32/thread_list.h"
#include "win32/unsupported.h"
#include "windows/runtime.h"

namespace dlgraft::win32 {
namespace {

class EmulatedRuntime final : public windows::WindowsRuntime {
  static const ExportRecord& record_of(const Export& found) { return *static_cast<const ExportRecord*>(found.record); }

  std::optional<Family> family_of(std::string_view dll) const override {
    const auto provider = provider_of(dll);
    return provider ? std::optional(static_cast<Family>(*provider)) : std::nullopt;
  }
  bool is_provided(Family family) const override { return static_cast<Provider>(family) != Provider::none; }
  std::optional<Export> find_export(Family family, const pe::SymbolName& symbol) const override {
    const ExportRecord* record = win32::find_export(static_cast<Provider>(family), symbol);
    if (record == nullptr) return std::nullopt;
    return Export{record, record->name(), record->kind() == ExportKind::function, nullptr,
                  dll_name_of(record->provider())};
  }
  const char* why_dll_is_unsupported(std::string_view dll) const override { return win32::why_dll_is_unsupported(dll); }
  const char* why_import_is_unsupported(std::string_view name) const override {
    return win32::why_import_is_unsupported(name);
  }

  void serve(windows::Loader& loader) override {
    install_loader(loader);
    map_shared_data();
  }
  void* address_of(const Export& found) override { return record_of(found).address(); }
  Address caller_noting_target(const Export& found) const override {
    return needs_calling_dll(record_of(found)) ? dlgraft::address_of(win32_note_calling_dll) : Address();
  }
  Address entering_target() const override { return dlgraft::address_of(win32_enter_dll); }
  Address reporting_target() const override {
    arch::prepare_register_saving();
    return dlgraft::address_of(dlgraft_arch_resolve_and_call);
  }
  void* zero_for_caller() const override { return reinterpret_cast<void*>(win32_return_zero); }
  Result<void*> callback_for(void* function) override { return win32::callback_for(function); }
  Result<void*> import_from_host(void* address) override { return win32::import_from_host(address); }
  Result<std::unique_ptr<windows::TlsIndex>> reserve_tls(const TlsTemplate& contents) override {
    return std::make_unique<StaticTls>(contents);
  }

  Result<std::unique_ptr<windows::Registration>> run_shared_clocks() override { return win32::run_shared_clocks(); }
  void expect_small_stacks() override { seh::expect_small_stacks(); }
  bool is_debugger_waiting() const override { return os::is_jit_debugger_attached(); }
  std::unique_ptr<windows::Registration> describe_to_debugger(const ModuleView& module, const pe::Image& image,
                                                              std::vector<pe::NamedAddress>&& names) override {
    return debugger::describe(module, image, std::move(names));
  }

  Result<void> try_to_attach_thread() override { return win32::try_to_attach_thread(); }
  void attach_thread() override { arch::restore_teb_register(&current_teb()); }
  void detach_dll(FunctionRef<void()> callbacks, FunctionRef<void()> dll_main) override {
    crt::with_frees_put_off(callbacks, dll_main);
  }
  Result<bool> call_entry_point(Address function, HMODULE module, windows::Reason reason,
                                bool is_process_ending) override {
    using EntryPoint = BOOL WINAPI(HMODULE, windows::Reason, uintptr_t);
    BOOL answer = 0;
    DLGRAFT_TRY(seh::guarded_call(
        [&] { answer = call_dll(pointer_to<EntryPoint>(function), module, reason, is_process_ending); }));
    // Windows looks at the low byte alone.
    return static_cast<uint8_t>(answer) != 0;
  }
  Result<void> guarded_call(FunctionRef<void()> body) override { return seh::guarded_call(body); }
  Result<void> set_hardware_exceptions(bool enabled) override { return seh::translate_faults(enabled); }
  uint32_t last_exception_code() const override { return seh::last_exception_code(); }
  uint32_t last_error() const override {
    return win32_attached_thread != nullptr ? win32::last_error() : ERROR_SUCCESS;
  }
  [[noreturn]] void fail_with_backtrace(std::string_view cause) override { seh::fail_with_backtrace(cause); }

  void lock_for_fork() noexcept override {
    tls_templates_mutex.lock();
    threads_mutex.lock();
    wait_mutex.lock();
  }
  void unlock_after_fork() noexcept override {
    wait_mutex.unlock();
    threads_mutex.unlock();
    tls_templates_mutex.unlock();
  }
};

constinit EmulatedRuntime emulated_runtime;

}  // namespace
}  // namespace dlgraft::win32

dlgraft::windows::WindowsRuntime& dlgraft::windows::windows_runtime() { return win32::emulated_runtime; }
