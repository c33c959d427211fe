#include "cli/help.h"

namespace dlgraft::cli {
namespace {

// The arguments of compgen that offer a parameter's values.
std::string offer_for(const Parameter& parameter) {
  switch (parameter.completes) {
    case Completes::file:
      return "-f";
    case Completes::folder:
      return "-d";
    case Completes::program:
      return "-c";
    case Completes::nothing:
      break;
  }
  return concat("-W '", joined(parameter.choices, " "), "'");
}

// The cases of _dlgraft_offer for one command.
std::string completion_cases(const Command& command) {
  std::string script;
  const auto add = [&](std::string_view key, bool is_prefix, std::string_view offer) {
    append(script, "    '", command.name, " ", key, is_prefix ? "'*" : "'", ") offer=(", offer, ") ;;\n");
  };
  std::string options = "--help";
  size_t operands = 0;
  for (const Parameter& parameter : command.parameters) {
    if (!parameter.is_option()) {
      add(concat("operand ", operands++), false, offer_for(parameter));
      if (parameter.repeats())
        add("operand ", true, command.options_end_at_first_operand ? "-f" : offer_for(parameter));
      continue;
    }
    for (const std::string_view name : {parameter.name, parameter.short_name}) {
      if (name.empty()) continue;
      append(options, " ", name);
      if (parameter.value.empty()) continue;
      add(concat(name, "="), false, offer_for(parameter));
      if (!parameter.is_value_optional) add(name, false, offer_for(parameter));
    }
  }
  add("options", false, concat("-W '", options, "'"));
  if (command.options_end_at_first_operand) add("passes on", false, "-f");
  return script;
}

}  // namespace

std::string bash_completion(std::span<const Command> commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    append(names, command.name, " ");
    cases += completion_cases(command);
  }
  return concat(R"sh(# Completion for dlgraft, as printed by `dlgraft --bash-completion`.

# Sets `offer` to compgen's arguments for an option's value, an operand or the options. Fails if there are none.
_dlgraft_offer() {
  case "${COMP_WORDS[1]} $1" in
)sh",
                cases, R"sh(    *) return 1 ;;
  esac
}

_dlgraft() {
  local commands=')sh",
                names, R"sh(' current=${COMP_WORDS[COMP_CWORD]} offer=() index word
  local awaits='' operands=0 takes_options=yes
  for ((index = 2; index < COMP_CWORD; ++index)); do
    word=${COMP_WORDS[index]}
    # bash makes a word of the "=" before a value, and of the ":" in TYPE:VALUE.
    if [[ $word == [=:] ]]; then
      awaits=${COMP_WORDS[index - 1]}$word
    elif [[ $awaits ]]; then
      awaits=''
    elif [[ $takes_options && $word == -- ]]; then
      takes_options=''
    elif [[ $takes_options && $word == -?* ]]; then
      if _dlgraft_offer "$word"; then awaits=$word; fi
    else
      operands=$((operands + 1))
      if _dlgraft_offer 'passes on'; then takes_options=''; fi
    fi
  done
  if [[ $current == = ]]; then awaits=${COMP_WORDS[COMP_CWORD - 1]}= current=''; fi

  offer=(-W '')
  if ((COMP_CWORD == 1)); then
    offer=(-W "$commands--help --version --man-page --bash-completion")
  elif [[ ${COMP_WORDS[1]} == help ]] && ((COMP_CWORD == 2)); then
    offer=(-W "$commands")
  elif [[ $awaits ]]; then
    _dlgraft_offer "$awaits"
  elif [[ $takes_options && $current == -* ]]; then
    _dlgraft_offer options
  else
    _dlgraft_offer "operand $operands"
  fi
  if [[ ${offer[0]} != -W ]]; then compopt -o filenames 2>/dev/null; fi
  mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$current")
}
complete -F _dlgraft dlgraft
)sh");
}

}  // namespace dlgraft::cli
