// The only file that includes CLI11, which is slow to compile.
#include "cli/parse.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

namespace dlgraft::cli {
namespace {

Result<void> check(const Parameter& parameter, const std::vector<std::string>& values) {
  if (parameter.is_value_optional) return {};
  const std::string choices = joined(parameter.choices, ", ");
  if (values.empty() && parameter.is_required()) {
    return bad_usage(parameter.name, " is required", choices.empty() ? "" : "; it is one of ", choices);
  }
  if (values.size() > 1 && !parameter.repeats() && !parameter.value.empty()) {
    return bad_usage(parameter.name, " may be given only once");
  }
  for (const std::string& value : values) {
    if (value.empty() && parameter.is_option() && parameter.completes != Completes::nothing) {
      return bad_usage(parameter.name, " was given an empty name");
    }
    if (!choices.empty() && std::ranges::count(parameter.choices, value) == 0) {
      return bad_usage(parameter.name, " is one of ", choices, ", not \"", Untrusted{value}, "\"");
    }
  }
  return {};
}

CLI::Option* declare(CLI::App& app, const Parameter& option) {
  std::string names(option.name);
  for (const std::string_view other : {option.short_name, option.former_name})
    append(names, other.empty() ? "" : ",", other);
  if (option.value.empty()) return app.add_flag(names)->disable_flag_override();
  if (option.is_value_optional) return app.add_flag(names);
  return app.add_option(names)->type_name(std::string(option.value))->take_all();
}

// One is the start of the other, or they differ only in the order of their letters, or by one letter.
bool is_likely_slip(std::string_view typed, std::string_view name) {
  if (typed.size() > 3 && (name.starts_with(typed) || typed.starts_with(name))) return true;
  if (std::ranges::is_permutation(typed, name)) return true;
  while (!typed.empty() && name.starts_with(typed.front())) typed.remove_prefix(1), name.remove_prefix(1);
  while (!typed.empty() && name.ends_with(typed.back())) typed.remove_suffix(1), name.remove_suffix(1);
  return typed.size() <= 1 && name.size() <= 1;
}

Error unknown_option(const Command& command, std::span<const Command> commands, std::string_view word) {
  const std::string_view typed = take_field(word, "=");
  const std::string fault = concat(command.name, " has no option ", Untrusted{typed});
  std::vector<std::string_view> takers;
  for (const Command& other : commands) {
    if (std::ranges::count(other.parameters, typed, &Parameter::name) != 0) takers.push_back(other.name);
  }
  if (!takers.empty()) return bad_usage(fault, "; it is for ", joined(takers, ", "));
  for (const Parameter& parameter : command.parameters) {
    if (parameter.is_option() && is_likely_slip(typed, parameter.name))
      return bad_usage(fault, "; did you mean ", parameter.name, "?");
  }
  return bad_usage(fault);
}

// CLI11 says "--search: 1 required DIR missing", and "json was given a disallowed flag override".
Error wrong_value_count(const Command& command, std::string_view message) {
  for (const Parameter& option : command.parameters) {
    if (!option.is_option()) continue;
    if (message.starts_with(concat(option.name, ":"))) return bad_usage(option.name, " needs a value, ", option.value);
    if (message.starts_with(concat(option.name.substr(2), " was given")))
      return bad_usage(option.name, " takes no value");
  }
  return bad_usage(Untrusted{message});
}

}  // namespace

Result<std::optional<Arguments>> parse(const Command& command, std::span<const Command> commands,
                                       std::vector<std::string> words) {
  CLI::App app;
  app.positionals_at_end(command.options_end_at_first_operand);
  std::map<std::string_view, const CLI::Option*> options;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.is_option()) options[parameter.name] = declare(app, parameter);
  }
  // A place for each word, because CLI11 takes "[a,b]" apart where an operand may repeat.
  std::vector<const CLI::Option*> places;
  places.reserve(words.size());
  while (places.size() < words.size()) places.push_back(app.add_option(concat("operand", places.size())));
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return std::optional<Arguments>();
  } catch (const CLI::ArgumentMismatch& error) {
    return wrong_value_count(command, error.what());
  } catch (const CLI::ParseError& error) {
    for (const std::string& word : app.remaining()) {
      if (word.starts_with('-') && word != "--") return unknown_option(command, commands, word);
    }
    return bad_usage(Untrusted{error.what()});
  }

  Arguments arguments;
  auto place = places.begin();
  const auto has_operand = [&] { return place != places.end() && (*place)->count() != 0; };
  for (const Parameter& parameter : command.parameters) {
    if (parameter.is_option()) {
      for (const std::string& value : options[parameter.name]->results()) {
        // CLI11 gives a flag that has no value this one.
        arguments.add(parameter.name, parameter.is_value_optional && value == "true" ? "" : value);
      }
    }
    while (!parameter.is_option() && has_operand() && (parameter.repeats() || !arguments.has(parameter.name))) {
      arguments.add(parameter.name, (*place++)->results().front());
    }
    DLGRAFT_TRY(check(parameter, arguments.values(parameter.name)));
  }
  if (has_operand()) return bad_usage("\"", Untrusted{(*place)->results().front()}, "\" is one operand too many");
  return std::optional(std::move(arguments));
}

}  // namespace dlgraft::cli
