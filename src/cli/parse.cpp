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
  const std::string names = concat(option.name, option.alias.empty() ? "" : ",", option.alias);
  if (option.value.empty()) return app.add_flag(names)->disable_flag_override();
  if (option.is_value_optional) return app.add_flag(names);
  return app.add_option(names)->type_name(std::string(option.value))->take_all();
}

}  // namespace

Result<std::optional<Arguments>> parse(const Command& command, std::vector<std::string> words) {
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
  } catch (const CLI::ParseError& error) {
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
