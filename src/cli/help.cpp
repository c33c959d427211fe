#include "cli/help.h"

#include "cli/output.h"

namespace dlgraft::cli {
namespace {

constexpr size_t line_width = 100;
constexpr std::string_view purpose =
    "Loads ELF shared libraries and Windows DLLs without the system loader, and shows how they are linked.";
constexpr std::string_view exit_statuses = "The exit status is 0 for success, 1 for a failed job and 2 for bad usage.";

// The first line starts at column `indent` already.
std::string wrapped(std::string_view text, size_t indent) {
  std::string out;
  for (size_t column = indent; !text.empty();) {
    const std::string_view word = take_field(text, " ");
    if (column != indent && column + 1 + word.size() > line_width) {
      append(out, "\n", std::string(indent, ' '));
      column = indent;
    }
    append(out, column == indent ? "" : " ", word);
    column += word.size() + (column != indent);
  }
  return out + "\n";
}

std::string label_of(const Parameter& parameter) {
  if (parameter.is_value_optional) return concat(parameter.name, "[=", parameter.value, "]");
  return concat(parameter.short_name, parameter.short_name.empty() ? "" : ", ", parameter.name,
                parameter.value.empty() ? "" : " ", parameter.value);
}

std::string help_of(const Parameter& parameter) {
  return concat(parameter.help, parameter.choices.empty() ? "" : ": ", joined(parameter.choices, ", "));
}

std::string synopsis_of(const Command& command) {
  std::string text = concat("dlgraft ", command.name, " [OPTION...]");
  if (command.options_end_at_first_operand) text += " [--]";
  for (Parameter parameter : command.parameters) {
    parameter.short_name = {};
    const std::string label = concat(label_of(parameter), parameter.repeats() ? "..." : "");
    if (parameter.is_required()) {
      append(text, " ", label);
    } else if (!parameter.is_option()) {
      append(text, " [", label, "]");
    }
  }
  return text;
}

std::string heading(std::string_view title) { return concat("\n", styled(title, Style::bold), "\n"); }

std::string entry(const std::string& label, std::string_view help, size_t column) {
  const size_t used = label.size() + 2;
  const std::string gap = used + 2 <= column ? std::string(column - used, ' ') : "\n" + std::string(column, ' ');
  return concat("  ", label, gap, wrapped(help, column));
}

std::string shown(const Example& example) { return concat("  ", example.line, "\n      ", wrapped(example.effect, 6)); }

// One line of roff.
std::string roff(std::string_view text) {
  std::string out = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        out += "\\e";
        break;
      case '-':
        out += "\\-";
        break;
      case '\'':
        out += "\\(aq";
        break;
      case '`':
        out += "\\(ga";
        break;
      default:
        out += letter;
    }
  }
  return out + "\n";
}

std::string manual_section(const Command& command) {
  std::string page = concat(".SS ", roff(synopsis_of(command)));
  for (std::string_view rest = command.description; !rest.empty();) append(page, ".PP\n", roff(take_field(rest, "\n")));
  for (const Parameter& parameter : command.parameters) {
    append(page, ".TP\n.B ", roff(label_of(parameter)), roff(help_of(parameter) + "."));
  }
  return page;
}

}  // namespace

std::string overview(std::span<const Command> commands) {
  constexpr size_t column = 22;
  std::string text = concat("Usage: dlgraft COMMAND [OPTION...] [OPERAND...]\n\n", wrapped(purpose, 0));
  text += heading("Commands:");
  for (const Command& command : commands) text += entry(std::string(command.name), command.summary, column);
  append(text, heading("Options:"), entry("-h, --help", "Print this help, or after a command its own", column),
         entry("--version", "Print the version", column), entry("--man-page", "Print the manual page, in roff", column),
         entry("--bash-completion", "Print the completion script for bash", column), heading("Examples:"));
  for (const Command& command : commands) text += shown(command.examples.front());
  return concat(text, "\n", exit_statuses, "\n");
}

std::string help_for(const Command& command) {
  constexpr size_t column = 22;
  std::string text = concat("Usage: ", synopsis_of(command), "\n");
  for (std::string_view rest = command.description; !rest.empty();) {
    append(text, "\n", wrapped(take_field(rest, "\n"), 0));
  }
  for (const bool options : {false, true}) {
    text += heading(options ? "Options:" : "Operands:");
    for (const Parameter& parameter : command.parameters) {
      if (parameter.is_option() == options) text += entry(label_of(parameter), help_of(parameter), column);
    }
  }
  append(text, entry("-h, --help", "Print this help", column), heading("Examples:"));
  for (const Example& example : command.examples) text += shown(example);
  return text;
}

std::string manual_page(std::span<const Command> commands) {
  std::string page =
      concat(".TH DLGRAFT 1 \"\" \"dlgraft " DLGRAFT_VERSION_STRING "\" \"User Commands\"\n.nh\n.ad l\n",
             ".SH NAME\ndlgraft \\- load, inspect and explain shared libraries and DLLs\n", ".SH SYNOPSIS\n.nf\n");
  for (const Command& command : commands) page += roff(synopsis_of(command));
  append(page, roff("dlgraft [COMMAND] --help"), roff("dlgraft --version | --man-page | --bash-completion"),
         ".fi\n.SH DESCRIPTION\n", roff(purpose),
         roff("Results go to standard output, and the rest to standard error."), ".SH COMMANDS\n");
  for (const Command& command : commands) page += manual_section(command);
  append(page, ".SH EXIT STATUS\n", roff(exit_statuses), ".SH ENVIRONMENT\n.TP\n.B LD_LIBRARY_PATH\n",
         roff("Folders in which libraries are sought, as by the system loader."), ".TP\n.B DLGRAFT_DEBUG\n",
         roff("Traces loads on standard error, for a list of topics: libs, bindings, timing, calls or all."),
         ".TP\n.B NO_COLOR\n", roff("If it is not empty, a terminal gets no colour."), ".SH EXAMPLES\n");
  for (const Command& command : commands) {
    for (const Example& example : command.examples) {
      append(page, ".TP\n.B ", roff(example.line), roff(concat(example.effect, ".")));
    }
  }
  return page + ".SH SEE ALSO\n.BR ld.so (8),\n.BR dlopen (3),\n.BR readelf (1)\n";
}

}  // namespace dlgraft::cli
