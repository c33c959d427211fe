// An adapter is a libffi closure in one convention, which passes its arguments to a libffi call in the other.
#include <dlgraft/adapter.h>
#include <dlgraft/windows.h>

#include <algorithm>

#include "api/adapter/signature.h"
#include "api/boundary.h"
#include "win32/arch/windows_abi.h"
#include "windows/runtime.h"

using namespace dlgraft;
namespace ffi = api::ffi;

struct dlgraft_adapter : Pinned {
 public:
  dlgraft_adapter(const ffi::Functions& libffi, void* target) : libffi_(libffi), target_(target) {}
  ~dlgraft_adapter() {
    if (closure_ != nullptr) libffi_.closure_free(closure_);
  }

  Result<void> prepare(dlgraft_adapter_kind kind, std::string_view signature) {
    const bool is_callback = kind == DLGRAFT_ADAPT_CALLBACK;
    const bool is_guarded = kind == DLGRAFT_ADAPT_GUARDED_FUNCTION;
    DLGRAFT_TRY(signature_.parse(signature));
    DLGRAFT_TRY(prepare_call(is_callback ? arch::libffi_host_abi : arch::libffi_windows_abi));
    if (is_callback) DLGRAFT_TRY(check_callback());
    DLGRAFT_TRY(prepare_closure(is_callback ? arch::libffi_windows_abi : arch::libffi_host_abi, is_guarded));
    if (is_callback) {
      DLGRAFT_TRY_ASSIGN(address_, windows::windows_runtime().callback_for(address_));
    }
    return {};
  }

  void* address() const { return address_; }

 private:
  static Result<void> check(int status) {
    if (status == 0) return {};
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "libffi cannot make this call; its status is ", status);
  }

  Result<void> prepare_call(int abi) {
    const auto count = static_cast<unsigned>(signature_.arguments.size());
    ffi::Type** const types = signature_.arguments.data();
    return check(signature_.fixed_count
                     ? libffi_.prep_cif_var(&outgoing_, abi, *signature_.fixed_count, count, signature_.result, types)
                     : libffi_.prep_cif(&outgoing_, abi, count, signature_.result, types));
  }

  // On ARM64 the thunk in front of a callback copies 128 bytes of stack. Both CPUs have the limit, so that a host that
  // works on one works on the other.
  Result<void> check_callback() const {
    if (signature_.fixed_count) return fail(DLGRAFT_ERROR_UNSUPPORTED, "a callback cannot be variadic");
    constexpr size_t most_bytes = 128;
    size_t bytes = 0;
    for (const ffi::Type* type : signature_.arguments) bytes += std::min<size_t>((type->size + 7) / 8 * 8, 32);
    if (bytes <= most_bytes) return {};
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "the callback's arguments take ", bytes, " bytes; the limit is ",
                most_bytes);
  }

  // Linux passes variadic arguments as it does fixed ones, so a closure is never variadic.
  Result<void> prepare_closure(int abi, bool is_guarded) {
    incoming_types_ = signature_.arguments;
    if (is_guarded) incoming_types_.insert(incoming_types_.begin(), &error_type_);
    DLGRAFT_TRY(check(libffi_.prep_cif(&incoming_, abi, static_cast<unsigned>(incoming_types_.size()),
                                       signature_.result, incoming_types_.data())));
    closure_ = libffi_.closure_alloc(ffi::closure_size, &address_);
    if (closure_ == nullptr) return fail(DLGRAFT_ERROR_SYSTEM, "libffi got no executable memory for an adapter");
    return check(
        libffi_.prep_closure_loc(closure_, &incoming_, is_guarded ? forward_guarded : forward, this, address_));
  }

  static void forward(ffi::Interface* /*incoming*/, void* result, void** arguments, void* context) {
    auto& self = *static_cast<dlgraft_adapter*>(context);
    self.libffi_.call(&self.outgoing_, self.target_, result, arguments);
  }

  static void forward_guarded(ffi::Interface* incoming, void* result, void** arguments, void* context) {
    const auto call = [&] { forward(incoming, result, arguments + 1, context); };
    dlgraft_error** const error = *static_cast<dlgraft_error***>(arguments[0]);
    if (api::reporting(error, [&] { return windows::windows_runtime().guarded_call(call); }) == DLGRAFT_OK) return;
    // libffi gives a whole word for any scalar.
    const ffi::Type& type = *static_cast<dlgraft_adapter*>(context)->signature_.result;
    if (type.code != ffi::Code::none) std::memset(result, 0, type.code == ffi::Code::structure ? type.size : 8);
  }

  const ffi::Functions& libffi_;
  void* const target_;
  api::Signature signature_;
  ffi::Type error_type_{8, 8, ffi::Code::pointer};
  std::vector<ffi::Type*> incoming_types_;
  ffi::Interface incoming_{};
  ffi::Interface outgoing_{};
  void* closure_ = nullptr;
  void* address_ = nullptr;
};

dlgraft_adapter* dlgraft_adapter_new(dlgraft_adapter_kind kind, void* function, const char* signature,
                                     dlgraft_error** error) {
  void* const target = dlgraft_wrap_dll_function(function, error);
  if (target == nullptr) return nullptr;
  return api::returning_pointer(error, [&]() -> Result<dlgraft_adapter*> {
    if (signature == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the signature is null");
    if (kind != DLGRAFT_ADAPT_FUNCTION && kind != DLGRAFT_ADAPT_GUARDED_FUNCTION && kind != DLGRAFT_ADAPT_CALLBACK) {
      return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "there is no such kind of adapter");
    }
    DLGRAFT_TRY_ASSIGN(const ffi::Functions* const libffi, ffi::load());
    auto adapter = std::make_unique<dlgraft_adapter>(*libffi, target);
    DLGRAFT_TRY(adapter->prepare(kind, signature));
    return adapter.release();
  });
}

void* dlgraft_adapter_address(const dlgraft_adapter* adapter) {
  return adapter != nullptr ? adapter->address() : nullptr;
}

void dlgraft_adapter_free(dlgraft_adapter* adapter) { delete adapter; }
