// The text of an adapter's signature, as libffi's types. <dlgraft/adapter.h> has the grammar.
#pragma once

#include <deque>
#include <vector>

#include "api/adapter/libffi.h"
#include "base/lifetime.h"

namespace dlgraft::api {

class Signature : Pinned {
 public:
  Result<void> parse(std::string_view text);

  ffi::Type* result = nullptr;
  std::vector<ffi::Type*> arguments;
  std::optional<unsigned> fixed_count;  // of a variadic function's arguments

 private:
  Result<void> parse_arguments();
  Result<ffi::Type*> parse_type(unsigned depth);
  Result<ffi::Type*> parse_structure(unsigned depth);
  bool take(std::string_view word);
  Error expected(std::string_view what) const;

  std::string_view rest_;
  // A member of a structure in an array counts once for each element, as libffi visits it that often.
  size_t member_count_ = 0;
  std::deque<ffi::Type> types_;
  std::deque<std::vector<ffi::Type*>> member_lists_;
};

}  // namespace dlgraft::api
