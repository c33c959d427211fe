#include "cli/values.h"

#include <bit>
#include <charconv>
#include <cstring>

#include "cli/command.h"
#include "cli/output.h"
#include "os/descriptor.h"
#include "os/memory.h"

namespace dlgraft::cli {
namespace {

using enum ValueType::Kind;

constexpr ValueType types[] = {
    {"void", none, 0},
    {"int", signed_integer, 4},
    {"uint", unsigned_integer, 4},
    {"long", signed_integer, 8},
    {"ulong", unsigned_integer, 8},
    {"size_t", unsigned_integer, 8},
    {"bool", boolean, 1},
    {"float", floating, 4},
    {"double", floating, 8},
    {"string", string, 8},
    {"pointer", pointer, 8},
    {"int8", signed_integer, 1},
    {"int16", signed_integer, 2},
    {"int32", signed_integer, 4},
    {"int64", signed_integer, 8},
    {"uint8", unsigned_integer, 1},
    {"uint16", unsigned_integer, 2},
    {"uint32", unsigned_integer, 4},
    {"uint64", unsigned_integer, 8},
};

struct Integer {
  bool is_negative = false;
  uint64_t magnitude = 0;
  bool is_huge = false;
};

std::optional<Integer> read_integer(std::string_view text) {
  Integer integer{text.starts_with('-')};
  text.remove_prefix(integer.is_negative || text.starts_with('+'));
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(is_hex ? 2 : 0);
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), integer.magnitude, is_hex ? 16 : 10);
  integer.is_huge = fault == std::errc::result_out_of_range;
  return !text.empty() && end == text.end() ? std::optional(integer) : std::nullopt;
}

std::optional<uint64_t> integer_bits(const ValueType& type, std::string_view text) {
  if (type.kind == boolean && (text == "true" || text == "false")) return text == "true";
  if (type.kind == pointer && text == "null") return 0;
  const auto integer = read_integer(text);
  if (!integer || integer->is_huge) return std::nullopt;
  const uint64_t all_ones = type.kind == boolean ? 1 : ~uint64_t{0} >> (64 - 8 * type.size);
  const uint64_t largest = type.kind == signed_integer ? all_ones / 2 + integer->is_negative
                           : integer->is_negative      ? 0
                                                       : all_ones;
  if (integer->magnitude > largest) return std::nullopt;
  return integer->is_negative ? 0 - integer->magnitude : integer->magnitude;
}

std::optional<uint64_t> floating_bits(const ValueType& type, const std::string& text) {
  char* end = nullptr;
  const uint64_t bits = type.size == sizeof(float) ? std::bit_cast<uint32_t>(std::strtof(text.c_str(), &end))
                                                   : std::bit_cast<uint64_t>(std::strtod(text.c_str(), &end));
  return !text.empty() && *end == '\0' ? std::optional(bits) : std::nullopt;
}

std::string_view type_that_fits(std::string_view word) {
  if (const auto integer = read_integer(word)) return integer->is_negative ? "int64" : "uint64";
  const bool has_only_digits = word.find_first_not_of("0123456789+-.eE") == std::string_view::npos;
  return has_only_digits && floating_bits({"", floating, 8}, std::string(word)) ? "double" : "string";
}

// The kernel looks first, since a wrong --returns makes an address of any number.
Result<std::string> string_at(Address address) {
  std::string text;
  DLGRAFT_TRY_ASSIGN(const auto pipe, os::open_pipe());
  for (Address at = address;; at = align_up(at + 1, os::page_size())) {
    std::byte first{};
    if (!os::write_fully(pipe[1], {pointer_to<const std::byte>(at), 1}, std::nullopt)) {
      return fail(DLGRAFT_ERROR_SYSTEM, "the function returned ", Hex{address.value}, ", where there is no string");
    }
    DLGRAFT_TRY(os::read_some(pipe[0], {&first, 1}, std::nullopt));
    const size_t room = align_up(at + 1, os::page_size()) - at;
    const size_t length = strnlen(pointer_to<const char>(at), room);
    text.append(pointer_to<const char>(at), length);
    if (length < room) return text;
  }
}

}  // namespace

std::vector<std::string_view> type_names() {
  std::vector<std::string_view> names;
  for (const ValueType& type : types) names.push_back(type.name);
  return names;
}

std::optional<ValueType> type_named(std::string_view name, dlgraft_format format) {
  for (ValueType type : types) {
    if (type.name != name) continue;
    if (format == DLGRAFT_FORMAT_PE && name.ends_with("long")) type.size = 4;
    return type;
  }
  return std::nullopt;
}

Result<Value> parse_value(std::string_view word, dlgraft_format format) {
  const size_t colon = word.find(':');
  const auto stated = colon != std::string_view::npos ? type_named(word.substr(0, colon), format) : std::nullopt;
  const ValueType type = stated ? *stated : *type_named(type_that_fits(word), format);
  const std::string text(stated ? word.substr(colon + 1) : word);
  if (type.kind == string) return Value{type, 0, text};
  const auto bits = type.kind == none       ? std::nullopt
                    : type.kind == floating ? floating_bits(type, text)
                                            : integer_bits(type, text);
  if (!bits) return bad_usage("\"", Untrusted{text}, "\" is no value of the type ", type.name);
  return Value{type, *bits};
}

Result<std::string> text_of(const ValueType& type, uint64_t bits) {
  const unsigned spare_bits = type.size != 0 ? 64 - 8U * type.size : 0;
  switch (type.kind) {
    case signed_integer:
      return concat(static_cast<int64_t>(bits << spare_bits) >> spare_bits);
    case unsigned_integer:
      return concat(bits << spare_bits >> spare_bits);
    case boolean:
      return static_cast<uint8_t>(bits) != 0 ? "true" : "false";
    case floating:
      return type.size == sizeof(float) ? shortest_text(std::bit_cast<float>(static_cast<uint32_t>(bits)))
                                        : shortest_text(std::bit_cast<double>(bits));
    case pointer:
      return concat(Hex{bits});
    case string:
      return bits != 0 ? string_at(Address(bits)) : Result<std::string>("(null)");
    case none:
      break;
  }
  return "";
}

}  // namespace dlgraft::cli
