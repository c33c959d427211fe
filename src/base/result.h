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

  // Not a failure: it calls off one attempt at a load, so that loader::load() makes another. It has no status and no
  // message, and is an Error only so that the functions in between pass it up.
  [[gnu::cold]] static Error restart();

  // What glibc's dlerror would say, as "`subject`: `words`". Both are printable.
  struct Phrase {
    std::string subject;
    std::string words;
  };

  bool is_restart = false;
  dlgraft_status code = DLGRAFT_OK;
  std::string message;   // already printable
  int system_error = 0;  // errno, where a system call failed
  std::unique_ptr<Phrase> phrase;

  // The same error, as "`subject`: message". A phrase without a subject gets this one.
  [[gnu::cold]] Error about(std::string_view subject) &&;
  // The same error, with a phrase.
  [[gnu::cold]] Error phrased(std::string_view words, std::string_view subject = {}) &&;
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

// Owns an Error in the arena. A Result that holds a pointer, and not the Error itself, keeps every frame that passes
// one on small: a load has to fit a thread with a 16 KiB stack.
class Failure {
 public:
  Failure() = default;
  // If the arena has no room for `error`, it holds an out-of-memory error instead.
  [[gnu::cold]] explicit Failure(Error&& error) noexcept;
  Failure(const Failure& other) : Failure(other ? Failure(Error(*other.error_)) : Failure()) {}
  Failure(Failure&& other) noexcept : error_(std::exchange(other.error_, nullptr)) {}
  Failure& operator=(Failure other) noexcept {
    std::swap(error_, other.error_);
    return *this;
  }
  ~Failure() {
    if (error_ != nullptr) [[unlikely]] {
      destroy(error_);
    }
  }

  explicit operator bool() const { return error_ != nullptr; }
  const Error& operator*() const { return *error_; }
  [[gnu::cold]] Error take() const;
  [[gnu::cold]] Failure about(std::string_view subject) &&;

 private:
  [[gnu::cold]] static void destroy(Error* error) noexcept;

  Error* error_ = nullptr;
};

// A plain union, since std::optional's layers of templates are slow to compile for the hundreds of types that go in
// here.
template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
  requires std::is_convertible_v<U&&, T> Result(U&& value) : value_(std::forward<U>(value)), has_value_(true) {}
  Result(Error error) : failure_(std::move(error)), has_value_(false) {}
  Result(Failure failure) : failure_(std::move(failure)), has_value_(false) {}
  Result(const Result& other) : Result(other ? Result(other.value_) : Result(other.failure_)) {}
  Result(Result&& other) noexcept : has_value_(other.has_value_) {
    if (has_value_) {
      ::new (&value_) T(std::move(other.value_));
    } else {
      ::new (&failure_) Failure(other.take_failure());
    }
  }
  Result& operator=(Result other) noexcept {
    this->~Result();
    return *::new (this) Result(std::move(other));
  }
  ~Result() { has_value_ ? value_.~T() : failure_.~Failure(); }

  explicit operator bool() const { return has_value_; }
  T& operator*() { return value_; }
  const T& operator*() const { return value_; }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }
  const Error& error() const { return *failure_; }
  Error take_error() { return failure_.take(); }
  // For passing the error on as it is.
  [[gnu::cold]] Failure take_failure() { return std::move(failure_); }

 private:
  union {
    T value_;
    Failure failure_;
  };
  bool has_value_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : failure_(std::move(error)) {}
  Result(Failure failure) : failure_(std::move(failure)) {}

  explicit operator bool() const { return !failure_; }
  const Error& error() const { return *failure_; }
  Error take_error() { return failure_.take(); }
  [[gnu::cold]] Failure take_failure() { return std::move(failure_); }

 private:
  Failure failure_;
};

// Names the file that a failure is about.
template <typename T>
Result<T> about(std::string_view subject, Result<T> result) {
  if (!result) return result.take_failure().about(subject);
  return result;
}

}  // namespace dlgraft

#define DLGRAFT_PASTE_NOW(a, b) a##b
#define DLGRAFT_PASTE(a, b) DLGRAFT_PASTE_NOW(a, b)

// Returns the error of a failed Result from the enclosing function.
#define DLGRAFT_TRY(...)                                                 \
  do {                                                                   \
    if (auto tried = (__VA_ARGS__); !tried) return tried.take_failure(); \
  } while (false)

// DLGRAFT_TRY_ASSIGN(auto file, File::open(path)); A reference as the target spares a large value the move.
#define DLGRAFT_TRY_ASSIGN(target, ...) DLGRAFT_TRY_ASSIGN_VIA(DLGRAFT_PASTE(tried_, __COUNTER__), target, __VA_ARGS__)
#define DLGRAFT_TRY_ASSIGN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                      \
  if (!result) return result.take_failure();        \
  target = std::move(*result)
