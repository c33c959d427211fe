// What a command takes and does, as data. The parser, --help, the manual page and shell completion all read this.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"

namespace dlgraft::cli {

enum class Occurs : uint8_t { at_most_once, once, any_number, at_least_once };
enum class Completes : uint8_t { nothing, file, folder, program };

struct Parameter {
  std::string_view name;        // "--search" for an option, "LIB" for an operand
  std::string_view value = {};  // "DIR" for an option that takes a value
  std::string_view help;
  Occurs occurs = Occurs::at_most_once;
  Completes completes = Completes::nothing;
  std::vector<std::string_view> choices = {};  // if there are any, no other value is accepted
  std::string_view short_name = {};            // "-o"
  std::string_view former_name = {};           // still accepted, and shown nowhere
  bool is_value_optional = false;              // it then comes only after "=", and is empty if it is left out

  bool is_option() const { return name.starts_with("--"); }
  bool is_required() const { return occurs == Occurs::once || occurs == Occurs::at_least_once; }
  bool repeats() const { return occurs == Occurs::any_number || occurs == Occurs::at_least_once; }
};

// What the user gave, by the parameters' names.
class Arguments {
 public:
  void add(std::string_view name, std::string value) { values_[name].push_back(std::move(value)); }

  bool has(std::string_view name) const { return values_.contains(name); }
  // Empty if it was not given.
  std::string value(std::string_view name) const { return has(name) ? values_.at(name).back() : ""; }
  std::vector<std::string> values(std::string_view name) const;
  // Decimal, or hexadecimal after 0x.
  Result<uint64_t> number(std::string_view name, uint64_t otherwise) const;

 private:
  std::map<std::string_view, std::vector<std::string>> values_;
};

struct Example {
  std::string_view line;
  std::string_view effect;
};

inline constexpr int exit_success = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;

struct Command {
  std::string_view name;
  std::string_view summary;           // one line, with no full stop
  std::string_view description;       // each line is a paragraph
  std::vector<Parameter> parameters;  // only the last operand may repeat
  std::vector<Example> examples;      // the first is also in `dlgraft --help`
  // Gives the exit status. An error is printed for it, and ends in exit_failure, or exit_usage for bad_usage().
  Result<int> (*run)(const Arguments& arguments);
  bool options_end_at_first_operand = false;  // for a command that passes the rest on to a program
  // The installed library that carries the command out inside the program of --host.
  std::string_view hosted_library = {};
  bool restarts_for_static_tls = false;  // for a command that loads in its own process
};

template <typename... Pieces>
Error bad_usage(const Pieces&... pieces) {
  return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, pieces...);
}

// "a, b, c"
std::string joined(std::span<const std::string_view> words, std::string_view separator);

}  // namespace dlgraft::cli
