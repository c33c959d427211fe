#include "base/result.h"

namespace dlgraft {

Error Error::about(std::string_view subject) && {
  return {code, concat(Untrusted{subject}, ": ", message), system_error};
}

Error make_error(dlgraft_status code, std::initializer_list<TextPiece> pieces) {
  Error error{code, {}, 0};
  append_pieces(error.message, pieces);
  return error;
}

}  // namespace dlgraft
