// Errors as values. The only exception that dlgraft's own code lets fly is std::bad_alloc, and src/api catches it.
#pragma once

#include <dlgraft/status.h>

#include <new>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"

namespace dlgraft {

// An Error's functions are out of line and cold, which keeps every path that passes one on out of the code that
// succeeds.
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

// Plain unions, since std::optional's layers of templates are slow to compile for the hundreds of types that go in
// here.
template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
  requires std::is_convertible_v<U&&, T> Result(U&& value) : value_(std::forward<U>(value)), has_value_(true) {}
  Result(Error error) : error_(std::move(error)), has_value_(false) {}
  Result(const Result& other) : Result(other ? Result(other.value_) : Result(other.error_)) {}
  Result(Result&& other) noexcept : has_value_(other.has_value_) {
    if (has_value_) {
      ::new (&value_) T(std::move(other.value_));
    } else {
      ::new (&error_) Error(other.take_error());
    }
  }
  Result& operator=(Result other) noexcept {
    this->~Result();
    return *::new (this) Result(std::move(other));
  }
  ~Result() { has_value_ ? value_.~T() : error_.~Error(); }

  explicit operator bool() const { return has_value_; }
  T& operator*() { return value_; }
  const T& operator*() const { return value_; }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }
  const Error& error() const { return error_; }
  Error take_error() { return std::move(error_); }

 private:
  union {
    T value_;
    Error error_;
  };
  bool has_value_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() : has_failed_(false) {}
  Result(Error error) : error_(std::move(error)), has_failed_(true) {}
  Result(const Result& other) : Result(other ? Result() : Result(other.error_)) {}
  Result(Result&& other) noexcept : has_failed_(other.has_failed_) {
    if (has_failed_) ::new (&error_) Error(other.take_error());
  }
  Result& operator=(Result other) noexcept {
    this->~Result();
    return *::new (this) Result(std::move(other));
  }
  ~Result() {
    if (has_failed_) error_.~Error();
  }

  explicit operator bool() const { return !has_failed_; }
  const Error& error() const { return error_; }
  Error take_error() { return std::move(error_); }

 private:
  union {
    Error error_;
  };
  bool has_failed_;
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

// DLGRAFT_TRY_ASSIGN(auto file, File::open(path)); A reference as the target spares a large value the move.
#define DLGRAFT_TRY_ASSIGN(target, ...) DLGRAFT_TRY_ASSIGN_VIA(DLGRAFT_PASTE(tried_, __COUNTER__), target, __VA_ARGS__)
#define DLGRAFT_TRY_ASSIGN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                      \
  if (!result) return result.take_error();          \
  target = std::move(*result)
