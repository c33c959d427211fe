// JSON, written as it is made, so that a report of any size needs no tree in memory.
//   JsonWriter json;
//   json.object([&] { json.field("size", 8); json.array("names", [&] { json.value(name); }); });
#pragma once

#include <optional>
#include <string>

#include "base/function_ref.h"
#include "base/result.h"

namespace dlgraft::cli {

// Any bytes will do as a string. The output is ASCII; a byte that is no UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

class JsonWriter {
 public:
  using Body = FunctionRef<void()>;

  // To standard output, indented, and with a newline at the end.
  JsonWriter() = default;
  // To the end of `text`, with no white space.
  explicit JsonWriter(std::string& text) : out_(&text) {}
  JsonWriter(const JsonWriter&) = delete;
  JsonWriter& operator=(const JsonWriter&) = delete;

  void object(Body body) { nest('{', body, '}'); }
  void array(Body body) { nest('[', body, ']'); }
  void object(std::string_view name, Body body) { key(name).object(body); }
  void array(std::string_view name, Body body) { key(name).array(body); }

  template <typename T>
  void field(std::string_view name, const T& content) {
    key(name).value(content);
  }
  JsonWriter& key(std::string_view name);

  void value(std::string_view text) { put(json_string(text)); }
  void value(const char* text) { text != nullptr ? value(std::string_view(text)) : value(nullptr); }
  void value(const std::string& text) { value(std::string_view(text)); }
  void value(std::nullptr_t) { put("null"); }
  void value(bool truth) { put(truth ? "true" : "false"); }
  void value(double number);
  // As a string, such as "0x1f": many readers round a number above 2^53.
  void value(Hex number) { put(concat("\"", number, "\"")); }
  // An object with `code`, such as "missing_dependency", and `message`.
  void value(const Error& error);
  template <std::integral T>
  void value(T number) {
    put(concat(number));
  }
  template <typename T>
  void value(const std::optional<T>& content) {
    content ? value(*content) : value(nullptr);
  }

 private:
  bool is_printing() const { return out_ == &buffer_; }
  void nest(char open, Body body, char close);
  void put(std::string_view token);
  void break_line();

  std::string buffer_;
  std::string* out_ = &buffer_;
  size_t depth_ = 0;
  bool is_first_ = true;
  bool follows_key_ = false;
};

// The one object that a command prints for --json. It starts with `ok`, which tells the exit status, and `error`.
using ReportFields = FunctionRef<void(JsonWriter&)>;
void print_report(bool is_ok, ReportFields fields);
// For a failure that has no place among the fields. It does nothing once a report has been printed.
void print_failed_report(
    const Error& error, ReportFields fields = [](JsonWriter&) {});

// For a field that is null where its text is empty.
inline std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

// "missing_dependency" for DLGRAFT_ERROR_MISSING_DEPENDENCY.
std::string_view code_name(dlgraft_status code);

}  // namespace dlgraft::cli
