#include "windows/type_names.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"

namespace dlgraft::windows {
namespace {

// Back-references can double a name at each step.
constexpr size_t longest_name = 1 << 14;
constexpr int deepest_nesting = 64;

// Each with the letter that stands for it.
constexpr std::string_view basic_types =
    "Csigned char,Dchar,Eunsigned char,Fshort,Gunsigned short,Hint,Iunsigned int,Jlong,Kunsigned long,Mfloat,Ndouble,"
    "Olong double,Xvoid";
constexpr std::string_view extended_types = "J__int64,Kunsigned __int64,Nbool,Qchar8_t,Schar16_t,Uchar32_t,Wwchar_t";
constexpr std::string_view class_keys = "Tunion ,Ustruct ,Vclass ,Wenum ";
constexpr std::string_view qualifiers = "A,B const,C volatile,D const volatile";

// A declarator goes between the two parts, as in "int (" "*" ")[3]".
struct Type {
  std::string before;
  std::string after = {};

  std::string text() const { return before + after; }
};

class Reader {
 public:
  Reader(std::string_view decorated, TypeStyle style) : rest_(decorated), style_(style) {}

  bool succeeded() const { return !failed_ && rest_.empty(); }

  Type type() {
    if (++depth_ > deepest_nesting) failed_ = true;
    Type result = failed_ ? Type{} : any_type();
    --depth_;
    if (result.before.size() + result.after.size() > longest_name) failed_ = true;
    return result;
  }

 private:
  // What the digits refer back to. Each list of template arguments starts afresh.
  struct Earlier {
    std::vector<std::string> names;
    std::vector<std::string> parameters;
  };

  bool take(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  char take_letter() {
    failed_ = failed_ || rest_.empty();
    return failed_ ? '\0' : std::exchange(rest_, rest_.substr(1)).front();
  }

  bool at_any_of(std::string_view letters) const { return rest_.find_first_of(letters) == 0; }
  bool at_digit() const { return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9'; }

  std::string one_of(std::string_view list) {
    for (const char letter = take_letter(); !list.empty();) {
      const std::string_view item = take_field(list, ",");
      if (item.front() == letter) return std::string(item.substr(1));
    }
    failed_ = true;
    return "";
  }

  std::string earlier(const std::vector<std::string>& list) {
    const auto index = static_cast<size_t>(take_letter() - '0');
    failed_ = failed_ || index >= list.size();
    return failed_ ? "" : list[index];
  }

  int64_t number() {
    const bool negative = take("?");
    uint64_t value = 0;
    if (at_digit()) {
      value = static_cast<uint64_t>(take_letter() - '0') + 1;
    } else {
      while (!failed_ && !take("@")) value = value * 16 + static_cast<uint64_t>(take_letter() - 'A');
    }
    return static_cast<int64_t>(negative ? 0 - value : value);
  }

  Type any_type() {
    if (take("?") || take("$$C")) return qualified_type();
    if (take("$$T")) return {"std::nullptr_t"};
    if (take("$$A6")) return function();
    if (take("$$B")) return type();
    if (take("$$Q")) return pointer("&&", "");
    if (take("A")) return pointer("&", "");
    if (take("P")) return pointer("*", "");
    if (take("Q")) return pointer("*", " const");
    if (take("R")) return pointer("*", " volatile");
    if (take("S")) return pointer("*", " const volatile");
    if (take("Y")) return array();
    if (take("_")) return {one_of(extended_types)};
    if (!at_any_of("TUVW")) return {one_of(basic_types)};
    const std::string key = one_of(class_keys);
    if (key == "enum ") take_letter();  // its underlying type
    return {(style_ == TypeStyle::msvc ? key : "") + scoped_name()};
  }

  Type qualified_type() {
    const std::string qualifier = one_of(qualifiers);
    Type result = type();
    if (!result.before.ends_with(qualifier)) result.before += qualifier;  // a pointer states its own
    return result;
  }

  Type pointer(std::string_view sign, std::string_view own_qualifier) {
    if (take("6")) {
      const Type target = function();
      const size_t convention = target.before.rfind(' ') + 1;
      return {concat(target.before.substr(0, convention), "(", target.before.substr(convention), sign, own_qualifier),
              ")" + target.after};
    }
    const std::string_view width = take("E") && style_ == TypeStyle::msvc ? " __ptr64" : "";
    const Type target = qualified_type();
    const bool is_array = target.after.starts_with('[');
    return {concat(target.before, is_array ? "(" : " ", sign, width, own_qualifier),
            (is_array ? ")" : "") + target.after};
  }

  Type array() {
    std::string bounds;
    for (int64_t count = number(); count > 0 && !failed_; --count) append(bounds, "[", number(), "]");
    const Type element = type();
    return {element.before + " ", bounds + element.after};
  }

  Type function() {
    const std::string convention = one_of("A__cdecl,Q__vectorcall");
    const std::string returned = type().text();
    std::string parameters = take("X") ? "void" : parameter_list();
    if (!take("Z") && !take("_E")) failed_ = true;
    return {concat(returned, " ", convention), concat("(", parameters, ")")};
  }

  std::string parameter_list() {
    std::string list;
    while (!failed_ && list.size() < longest_name && !take("@")) {
      if (!list.empty()) list += ',';
      if (take("Z")) return list + "...";
      const size_t left = rest_.size();
      const std::string parameter = at_digit() ? earlier(earlier_.parameters) : type().text();
      if (left - rest_.size() > 1) earlier_.parameters.push_back(parameter);
      list += parameter;
    }
    return list;
  }

  // The innermost part comes first.
  std::string scoped_name() {
    std::string name = name_part();
    while (!failed_ && name.size() < longest_name && !take("@")) name.insert(0, name_part() + "::");
    return name;
  }

  std::string name_part() {
    if (at_digit()) return earlier(earlier_.names);
    std::string part;
    if (take("?$")) {
      Earlier outer = std::exchange(earlier_, {});
      part = remembered(identifier());
      part += template_arguments();
      earlier_ = std::move(outer);
    } else if (take("?A")) {
      identifier();
      part = "`anonymous namespace'";
    } else {
      part = identifier();
    }
    return remembered(part);
  }

  std::string identifier() {
    const size_t end = rest_.find('@');
    failed_ = failed_ || end == std::string_view::npos || rest_.starts_with('?');  // such as a function's scope
    return failed_ ? "" : std::string(std::exchange(rest_, rest_.substr(end + 1)).substr(0, end));
  }

  const std::string& remembered(const std::string& name) {
    auto& names = earlier_.names;
    if (names.size() < 10 && std::ranges::find(names, name) == names.end()) names.push_back(name);
    return name;
  }

  std::string template_arguments() {
    std::string list;
    while (!failed_ && list.size() < longest_name && !take("@")) {
      if (take("$$V") || take("$$$V") || take("$$Z") || take("$S")) continue;  // an empty pack, or the end of one
      if (!list.empty()) list += ',';
      list += take("$0") ? concat(number()) : type().text();
    }
    return concat("<", list, list.ends_with('>') ? " >" : ">");
  }

  std::string_view rest_;
  TypeStyle style_;
  Earlier earlier_;
  int depth_ = 0;
  bool failed_ = false;
};

}  // namespace

std::string readable_type_name(std::string_view decorated, TypeStyle style) {
  Reader reader(decorated.substr(decorated.starts_with('.') ? 1 : 0), style);
  std::string name = reader.type().text();
  return reader.succeeded() ? name : std::string(decorated);
}

}  // namespace dlgraft::windows
