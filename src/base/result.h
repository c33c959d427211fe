// Errors as values. The only exception that dlgraft's own code lets fly is std::bad_alloc, and src/api catches it.
#pragma once

#include <dlgraft/status.h>

#include <optional>
#include <string>
#include <utility>

#include "base/text.h"

namespace dlgraft {

// Its members are out of line and cold, which keeps every path that passes one on out of the code that succeeds.
struct Error {
  Error() = default;
  [[gnu::cold]] Error(dlgraft_status status, std::string text, int error_number = 0) noexcept;
  [[gnu::cold]] Error(const Error& other);
  [[gnu::cold]] Error(Error&& other) noexcept;
  [[gnu::cold]] Error& operator=(const Error& other);
  [[gnu::cold]] Error& operator=(Error&& other) noexcept;
  [[gnu::cold]] ~Error();

  // No failure: the attempt is called off, and whoever began it is to begin again. It has no status and no message,
  // and travels as an error does only to leave the frames in between.
  [[gnu::cold]] static Error restart();

  bool is_restart = false;
  dlgraft_status code = DLGRAFT_OK;
  std::string message;   // already printable
  int system_error = 0;  // errno, where a system call failed

  // The same error, as "`subject`: message".
  [[gnu::cold]] Error about(std::string_view subject) &&;
};

[[gnu::cold]] Error make_error(dlgraft_status code, std::initializer_list<TextPiece> pieces);

template <typename... Pieces>
[[gnu::cold]] Error fail(dlgraft_status code, const Pieces&... pieces) {
  return make_error(code, {TextPiece(pieces)...});
}

template <typename... Pieces>
[[gnu::cold]] Error bad_image(const Pieces&... pieces) {
  return fail(DLGRAFT_ERROR_BAD_IMAGE, pieces...);
}

[[gnu::cold]] Error truncated(uint64_t size, uint64_t expected);

template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
  requires std::is_convertible_v<U&&, T> Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  const Error& error() const { return *error_; }
  Error take_error() { return std::move(*error_); }

 private:
  std::optional<T> value_;
  std::optional<Error> error_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() : error_(std::nullopt) {}
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return !error_.has_value(); }
  const Error& error() const { return *error_; }
  Error take_error() { return std::move(*error_); }

 private:
  std::optional<Error> error_;
};

// Names the file that a failure is about.
template <typename T>
Result<T> about(std::string_view subject, Result<T> result) {
  if (!result) return result.take_error().about(subject);
  return result;
}

}  // namespace dlgraft

#define DLGRAFT_PASTE_NOW(a, b) a##b
#define DLGRAFT_PASTE(a, b) DLGRAFT_PASTE_NOW(a, b)

// Returns the error of a failed Result from the enclosing function.
#define DLGRAFT_TRY(...)                                               \
  do {                                                                 \
    if (auto tried = (__VA_ARGS__); !tried) return tried.take_error(); \
  } while (false)

// DLGRAFT_TRY_ASSIGN(auto file, File::open(path));
#define DLGRAFT_TRY_ASSIGN(target, ...) DLGRAFT_TRY_ASSIGN_VIA(DLGRAFT_PASTE(tried_, __COUNTER__), target, __VA_ARGS__)
#define DLGRAFT_TRY_ASSIGN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                      \
  if (!result) return result.take_error();          \
  target = std::move(*result)
