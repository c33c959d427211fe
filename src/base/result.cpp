#include "base/result.h"

namespace dlgraft {

Error::Error(dlgraft_status status, std::string text, int error_number) noexcept
    : code(status), message(std::move(text)), system_error(error_number) {}
Error::Error(const Error& other) = default;
Error::Error(Error&& other) noexcept = default;
Error& Error::operator=(const Error& other) = default;
Error& Error::operator=(Error&& other) noexcept = default;
Error::~Error() = default;

Error Error::restart() {
  Error signal;
  signal.is_restart = true;
  return signal;
}

Error Error::about(std::string_view subject) && {
  if (is_restart) return restart();
  return {code, concat(Untrusted{subject}, ": ", message), system_error};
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
