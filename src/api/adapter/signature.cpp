#include "api/adapter/signature.h"

#include <charconv>

namespace dlgraft::api {
namespace {

constexpr size_t most_arguments = 1024;
constexpr size_t most_members = 65536;
constexpr unsigned deepest_structure = 16;

struct Scalar {
  char letter;
  uint8_t size;
  ffi::Code code;
};
constexpr Scalar scalars[] = {{'b', 1, ffi::Code::s8},  {'B', 1, ffi::Code::u8},     {'h', 2, ffi::Code::s16},
                              {'H', 2, ffi::Code::u16}, {'i', 4, ffi::Code::s32},    {'I', 4, ffi::Code::u32},
                              {'q', 8, ffi::Code::s64}, {'Q', 8, ffi::Code::u64},    {'f', 4, ffi::Code::f32},
                              {'d', 8, ffi::Code::f64}, {'P', 8, ffi::Code::pointer}};

// C passes these as a double or an int where a function is variadic.
bool is_promoted(const ffi::Type& type) {
  return type.code == ffi::Code::f32 || (type.code != ffi::Code::structure && type.size < sizeof(int));
}

Error too_many(size_t limit, std::string_view things) {
  return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "the signature has more than ", limit, " ", things);
}

}  // namespace

Result<void> Signature::parse(std::string_view text) {
  rest_ = text;
  DLGRAFT_TRY_ASSIGN(result, take("v") ? &types_.emplace_back(ffi::Type{1, 1, ffi::Code::none}) : parse_type(0));
  if (!take("(")) return expected("(");
  DLGRAFT_TRY(parse_arguments());
  if (!rest_.empty()) return expected("its end");
  return {};
}

Result<void> Signature::parse_arguments() {
  while (!take(")")) {
    if (!fixed_count && !arguments.empty() && take("...")) {
      fixed_count = static_cast<unsigned>(arguments.size());
      continue;
    }
    if (arguments.size() == most_arguments) return too_many(most_arguments, "arguments");
    DLGRAFT_TRY_ASSIGN(ffi::Type* const type, parse_type(0));
    if (fixed_count && is_promoted(*type)) {
      return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "argument ", arguments.size() + 1,
                  " is variadic, so it must be a double and not a float, and an int and nothing narrower");
    }
    arguments.push_back(type);
  }
  return {};
}

Result<ffi::Type*> Signature::parse_type(unsigned depth) {
  if (take("{")) return parse_structure(depth + 1);
  for (const Scalar& scalar : scalars) {
    if (take({&scalar.letter, 1})) return &types_.emplace_back(ffi::Type{scalar.size, scalar.size, scalar.code});
  }
  return expected("a type");
}

Result<ffi::Type*> Signature::parse_structure(unsigned depth) {
  if (depth > deepest_structure) return too_many(deepest_structure, "levels of structures");
  std::vector<ffi::Type*>& members = member_lists_.emplace_back();
  do {
    size_t count = 1;
    const auto [end, fault] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), count);
    if (count == 0) return expected("a count above zero");
    if (fault == std::errc::result_out_of_range || count > most_members) return too_many(most_members, "members");
    rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
    const size_t before = member_count_;
    DLGRAFT_TRY_ASSIGN(ffi::Type* const type, parse_type(depth));
    member_count_ = before + count * std::max<size_t>(member_count_ - before, 1);
    if (member_count_ > most_members) return too_many(most_members, "members");
    members.insert(members.end(), count, type);
  } while (!take("}"));
  members.push_back(nullptr);
  return &types_.emplace_back(ffi::Type{.code = ffi::Code::structure, .members = members.data()});
}

bool Signature::take(std::string_view word) {
  if (!rest_.starts_with(word)) return false;
  rest_.remove_prefix(word.size());
  return true;
}

Error Signature::expected(std::string_view what) const {
  if (rest_.empty()) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the signature ends where it needs ", what);
  return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the signature needs ", what, " where it has \"",
              Untrusted{rest_.substr(0, 16)}, "\"");
}

}  // namespace dlgraft::api
