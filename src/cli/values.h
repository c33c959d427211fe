// The arguments and the result of a function that is called from the command line.
#pragma once

#include <dlgraft/dlgraft.h>

#include <string>
#include <vector>

#include "base/result.h"

namespace dlgraft::cli {

struct ValueType {
  enum class Kind : uint8_t { none, signed_integer, unsigned_integer, boolean, floating, pointer, string };

  std::string_view name;
  Kind kind;
  uint8_t size;  // in bytes
};

struct Value {
  ValueType type;
  uint64_t bits = 0;      // a number or a pointer, in its first bytes
  std::string text = {};  // a string
};

std::vector<std::string_view> type_names();
// `format` decides the size of long.
std::optional<ValueType> type_named(std::string_view name, dlgraft_format format);

// "TYPE:TEXT"; or else a 64-bit integer or a double if it reads as one, and otherwise a string.
Result<Value> parse_value(std::string_view word, dlgraft_format format);
// For what a function returned. A string is not yet printable. Fails if there is none at that address.
Result<std::string> text_of(const ValueType& type, uint64_t bits);

}  // namespace dlgraft::cli
