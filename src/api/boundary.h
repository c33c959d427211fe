// Between the C interface and the loader: the opaque types, and the place where errors and bad_alloc stop.
#pragma once

#include <dlgraft/dlgraft.h>

#include <charconv>

#include "loader/transaction.h"

struct dlgraft_error {
  dlgraft::Error error;
};

// The loader's lock guards it. Its policy is replaced, never changed, once a load has seen it.
struct dlgraft_options {
  std::shared_ptr<dlgraft::loader::Policy> policy = std::make_shared<dlgraft::loader::Policy>();
  dlgraft::loader::NamespaceRef space;
  dlgraft_status failure = DLGRAFT_OK;
  const char* failed_call = nullptr;
  const char* failure_reason = "";
};

namespace dlgraft::api {

inline loader::Library* unwrap(dlgraft_library* library) { return reinterpret_cast<loader::Library*>(library); }
inline const loader::Library* unwrap(const dlgraft_library* library) {
  return reinterpret_cast<const loader::Library*>(library);
}
inline dlgraft_library* wrap(loader::Library* library) { return reinterpret_cast<dlgraft_library*>(library); }
inline loader::Namespace* unwrap(dlgraft_namespace* space) { return reinterpret_cast<loader::Namespace*>(space); }

// The one error that needs no memory. Freeing it does nothing.
dlgraft_error* out_of_memory();

// Runs `body`, which returns a Result<T*>, as a function of the C interface.
template <typename Body>
auto returning_pointer(dlgraft_error** error, const Body& body) -> std::remove_reference_t<decltype(*body())> {
  if (error != nullptr) *error = nullptr;
  try {
    auto result = body();
    if (result) return *result;
    if (error != nullptr) *error = new dlgraft_error{result.take_error()};
  } catch (const std::bad_alloc&) {
    if (error != nullptr) *error = out_of_memory();
  }
  return nullptr;
}

// Runs `body`, which returns a dlgraft_status, as a function of the C interface.
template <typename Body>
dlgraft_status returning_status(const Body& body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return DLGRAFT_ERROR_OUT_OF_MEMORY;
  }
}

// Runs `body` as a function of the C interface that gives both a status and an error.
dlgraft_status reporting(dlgraft_error** error, FunctionRef<Result<void>()> body);

// Applies one dlgraft_options_ call, named `call`. If that fails, so does every load with these options.
dlgraft_status change_options(dlgraft_options* options, const char* call, bool are_arguments_valid,
                              FunctionRef<void(loader::Policy&)> change);

// Runs `load` with the request that the options stand for.
Result<loader::Library*> with_options(const dlgraft_options* options,
                                      FunctionRef<Result<loader::Library*>(const loader::Request&)> load);

// dlgraft_load_fd and dlgraft_load_handle, for the file that `borrow` gives.
dlgraft_library* load_open_file(FunctionRef<Result<os::File>()> borrow, uint64_t offset, uint64_t size,
                                std::string_view label, const dlgraft_options* options, dlgraft_error** error);

// What stands for the name of an image from a descriptor, if none is given. It needs no memory.
class DescriptorLabel {
 public:
  DescriptorLabel(const char* name, int descriptor) : name_(name) {
    *std::to_chars(text_ + std::strlen(text_), std::end(text_) - 2, descriptor).ptr = '>';
  }
  operator std::string_view() const { return name_ != nullptr ? name_ : text_; }

 private:
  const char* name_;
  char text_[32] = "<descriptor ";
};

}  // namespace dlgraft::api
