#include "base/result.h"

#include "base/lifetime.h"

namespace dlgraft {
namespace {

// Null until it is first needed, so that no other error has to pass the guard of a static.
constinit std::atomic<Error*> lack_of_memory{nullptr};

}  // namespace

Error::Error(dlgraft_status status, std::string text, int error_number) noexcept
    : code(status), message(std::move(text)), system_error(error_number) {}
Error::Error(const Error& other)
    : is_restart(other.is_restart),
      code(other.code),
      message(other.message),
      system_error(other.system_error),
      phrase(other.phrase ? std::make_unique<Phrase>(*other.phrase) : nullptr) {}
Error::Error(Error&& other) noexcept = default;
Error& Error::operator=(const Error& other) { return *this = Error(other); }
Error& Error::operator=(Error&& other) noexcept = default;
Error::~Error() = default;

Error Error::restart() {
  Error signal;
  signal.is_restart = true;
  return signal;
}

Error Error::about(std::string_view subject) && {
  if (is_restart) return restart();
  message = concat(Untrusted{subject}, ": ", message);
  if (phrase && phrase->subject.empty()) phrase->subject = printable(subject);
  return std::move(*this);
}

Error Error::phrased(std::string_view words, std::string_view subject) && {
  phrase = std::make_unique<Phrase>(Phrase{printable(subject), std::string(words)});
  return std::move(*this);
}

Failure::Failure(Error&& error) noexcept {
  try {
    error_ = ::new (arena::allocate(sizeof(Error))) Error(std::move(error));
  } catch (const std::bad_alloc&) {
    // Its message is short enough to need no memory.
    static Immortal<Error> lasting(DLGRAFT_ERROR_OUT_OF_MEMORY, "out of memory");
    lack_of_memory = error_ = &*lasting;
  }
}

void Failure::destroy(Error* error) noexcept {
  if (error == lack_of_memory) return;
  error->~Error();
  arena::release(error, sizeof(Error));
}

Error Failure::take() const { return error_ == lack_of_memory ? Error(*error_) : std::move(*error_); }

Failure Failure::about(std::string_view subject) && {
  if (error_ != lack_of_memory) *error_ = take().about(subject);
  return std::move(*this);
}

Error make_error(dlgraft_status code, std::initializer_list<TextPiece> pieces) {
  Error error{code, {}, 0};
  append_pieces(error.message, pieces);
  return error;
}

Error truncated(uint64_t size, uint64_t expected) {
  return bad_image("it is truncated: ", size, " bytes, where at least ", expected, " are expected");
}

}  // namespace dlgraft
