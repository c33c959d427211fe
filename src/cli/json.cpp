// The only file that includes nlohmann's JSON, which is slow to compile.
#include "cli/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/output.h"

namespace dlgraft::cli {
namespace {

constexpr size_t buffer_size = size_t{1} << 16;

constinit bool has_reported = false;

void print_once(bool is_ok, const Error* error, ReportFields fields) {
  if (std::exchange(has_reported, true)) return;
  JsonWriter json;
  json.object([&] {
    json.field("ok", is_ok);
    error != nullptr ? json.field("error", *error) : json.field("error", nullptr);
    fields(json);
  });
}

}  // namespace

std::string json_string(std::string_view text) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return concat("\"", text, "\"");
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  *out_ += is_printing() ? ": " : ":";
  follows_key_ = true;
  return *this;
}

void JsonWriter::value(double number) { put(nlohmann::json(number).dump()); }

void JsonWriter::value(const Error& error) {
  object([&] {
    field("code", code_name(error.code));
    field("message", error.message);
  });
}

void JsonWriter::nest(char open, Body body, char close) {
  put({&open, 1});
  ++depth_;
  is_first_ = true;
  body();
  --depth_;
  if (!std::exchange(is_first_, false)) break_line();
  *out_ += close;
  if (!is_printing() || (depth_ != 0 && buffer_.size() < buffer_size)) return;
  if (depth_ == 0) buffer_ += '\n';
  write_output(buffer_);
  buffer_.clear();
}

void JsonWriter::put(std::string_view token) {
  if (!std::exchange(follows_key_, false) && depth_ != 0) {
    if (!is_first_) *out_ += ',';
    break_line();
  }
  is_first_ = false;
  *out_ += token;
}

void JsonWriter::break_line() {
  if (is_printing()) buffer_.append("\n").append(2 * depth_, ' ');
}

void print_report(bool is_ok, ReportFields fields) { print_once(is_ok, nullptr, fields); }

void print_failed_report(const Error& error, ReportFields fields) { print_once(false, &error, fields); }

std::string_view code_name(dlgraft_status code) {
  switch (code) {
    case DLGRAFT_OK:
      return "ok";
    case DLGRAFT_ERROR_INVALID_ARGUMENT:
      return "invalid_argument";
    case DLGRAFT_ERROR_OUT_OF_MEMORY:
      return "out_of_memory";
    case DLGRAFT_ERROR_SYSTEM:
      break;
    case DLGRAFT_ERROR_FILE_NOT_FOUND:
      return "file_not_found";
    case DLGRAFT_ERROR_MISSING_DEPENDENCY:
      return "missing_dependency";
    case DLGRAFT_ERROR_PERMISSION_DENIED:
      return "permission_denied";
    case DLGRAFT_ERROR_BAD_IMAGE:
      return "bad_image";
    case DLGRAFT_ERROR_WRONG_ARCHITECTURE:
      return "wrong_architecture";
    case DLGRAFT_ERROR_UNSUPPORTED:
      return "unsupported";
    case DLGRAFT_ERROR_LIMIT_EXCEEDED:
      return "limit_exceeded";
    case DLGRAFT_ERROR_SYMBOL_NOT_FOUND:
      return "symbol_not_found";
    case DLGRAFT_ERROR_UNRESOLVED_IMPORT:
      return "unresolved_import";
    case DLGRAFT_ERROR_VERSION_NOT_FOUND:
      return "version_not_found";
    case DLGRAFT_ERROR_IMPORT_DENIED:
      return "import_denied";
    case DLGRAFT_ERROR_POLICY_CONFLICT:
      return "policy_conflict";
    case DLGRAFT_ERROR_STATIC_TLS:
      return "static_tls";
    case DLGRAFT_ERROR_INITIALIZER_FAILED:
      return "initializer_failed";
    case DLGRAFT_ERROR_EXCEPTION:
      return "exception";
  }
  return "system";
}

}  // namespace dlgraft::cli
