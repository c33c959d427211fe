#include "cli/command.h"

#include <charconv>

namespace dlgraft::cli {

std::vector<std::string> Arguments::values(std::string_view name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>();
}

Result<uint64_t> Arguments::number(std::string_view name, uint64_t otherwise) const {
  if (!has(name)) return otherwise;
  const std::string text = value(name);
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const char* const end = text.data() + text.size();
  uint64_t number = 0;
  const auto parsed = std::from_chars(text.data() + (is_hex ? 2 : 0), end, number, is_hex ? 16 : 10);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    return bad_usage(name, " takes a number, such as 4096 or 0x1000, not \"", Untrusted{text}, "\"");
  }
  return number;
}

std::string joined(std::span<const std::string_view> words, std::string_view separator) {
  std::string text;
  for (const std::string_view& word : words) append(text, &word == words.data() ? "" : separator, word);
  return text;
}

}  // namespace dlgraft::cli
