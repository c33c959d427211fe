// The environment and the program's arguments, which are the host's.
#include "win32/kernel32/environment.h"

#include <set>

#include "os/process.h"
#include "os/thread.h"
#include "platform/platform.h"
#include "win32/crt/exports.h"
#include "win32/crt/heap.h"
#include "win32/kernel32/file_facts.h"
#include "win32/kernel32/paths.h"

namespace dlgraft::win32::crt {
namespace {

constinit os::Mutex mutex;

// For ever, since a DLL may hold on to what getenv returned.
template <typename Char>
const Char* keep(std::string_view text) {
  static Immortal<std::set<std::basic_string<Char>>> kept;
  const os::Locked locked(mutex);
  return kept->insert(text_as<Char>(text)).first->c_str();
}

// The variables that a DLL can point at: _environ, __argv and the like, or their wide twins.
template <typename Char>
class Strings {
 public:
  static Strings& get() {
    static Immortal<Strings> strings;
    return *strings;
  }

  Strings() {
    const platform::ProgramArguments given = platform::program_arguments();
    // The host may have taken its own options out, as GoogleTest does.
    for (; argument_count < given.count && given.values[argument_count] != nullptr; ++argument_count) {
      argument_list_.push_back(keep<Char>(given.values[argument_count]));
    }
    argument_list_.push_back(nullptr);
    arguments = argument_list_.data();
    command = keep<Char>(command_line());
    program = keep<Char>(windows_path(os::executable_path().value_or("/")));
  }

  const Char*** refreshed_environment() {
    std::vector<const Char*> entries;
    for (const std::string& entry : environment_entries()) entries.push_back(keep<Char>(entry));
    entries.push_back(nullptr);
    const os::Locked locked(mutex);
    if (entries != environment_list_) environment_list_ = std::move(entries);
    environment_ = environment_list_.data();
    return &environment_;
  }

  bool has_shown_environment() const { return environment_ != nullptr; }

  int argument_count = 0;
  const Char** arguments = nullptr;
  const Char* command = nullptr;
  const Char* program = nullptr;

 private:
  std::vector<const Char*> argument_list_;
  std::vector<const Char*> environment_list_;
  const Char** environment_ = nullptr;
};

template <typename Char>
const Char* get_variable(const Char* name) {
  if (name == nullptr) return rejected(nullptr);
  const std::optional<std::string> value = environment_value(narrow(name));
  return value ? keep<Char>(*value) : nullptr;
}

template <typename Char>
Errno get_variable_checked(size_t* needed, Char* target, size_t capacity, const Char* name) {
  if (needed == nullptr || name == nullptr || (target == nullptr && capacity != 0)) return invalid_parameter();
  *needed = 0;
  if (capacity != 0) target[0] = 0;
  const std::optional<std::string> value = environment_value(narrow(name));
  if (!value) return Errno::none;
  const auto text = text_as<Char>(*value);
  *needed = text.size() + 1;
  if (capacity >= *needed) copy_terminated<Char>(target, text);
  return capacity == 0 || capacity >= *needed ? Errno::none : Errno::range;
}

template <typename Char>
Errno duplicate_variable(Char** result, size_t* size, const Char* name) {
  if (result == nullptr || name == nullptr) return invalid_parameter();
  const std::optional<std::string> value = environment_value(narrow(name));
  *result = value ? duplicate<Char>(text_as<Char>(*value)) : nullptr;
  if (size != nullptr) *size = *result != nullptr ? Text<Char>(*result).size() + 1 : 0;
  return value && *result == nullptr ? Errno::no_memory : Errno::none;
}

// An empty value removes the variable.
Errno assign(std::string_view name, std::string_view value) {
  const bool is_absent_already = value.empty() && !name.empty() && !environment_value(name);
  if (!is_absent_already && !set_environment_value(name, value.empty() ? std::nullopt : std::optional(value))) {
    return set_errno(Errno::invalid);
  }
  if (Strings<char>::get().has_shown_environment()) Strings<char>::get().refreshed_environment();
  if (Strings<char16_t>::get().has_shown_environment()) Strings<char16_t>::get().refreshed_environment();
  return Errno::none;
}

template <typename Char>
Errno set_variable(const Char* name, const Char* value) {
  return name == nullptr || value == nullptr ? invalid_parameter() : assign(narrow(name), narrow(value));
}

template <typename Char>
int put_entry(const Char* given) {
  if (given == nullptr) return rejected(-1);
  const std::string entry = narrow(given);
  const size_t equals = entry.find('=');
  if (equals == entry.npos) return failed(Errno::invalid, -1);
  return assign(entry.substr(0, equals), entry.substr(equals + 1)) == Errno::none ? 0 : -1;
}

template <typename Char>
const Char*** environment_variable() {
  return Strings<Char>::get().refreshed_environment();
}

template <typename Char>
const Char** environment_list() {
  return *environment_variable<Char>();
}

template <typename Char>
Errno get_environment(const Char*** result) {
  return store_checked(result, environment_list<Char>());
}

template <typename Char>
const Char*** arguments_variable() {
  return &Strings<Char>::get().arguments;
}

template <typename Char>
const Char** command_variable() {
  return &Strings<Char>::get().command;
}

template <typename Char>
const Char** program_variable() {
  return &Strings<Char>::get().program;
}

template <typename Char>
Errno get_program(const Char** result) {
  return store_checked(result, *program_variable<Char>());
}

template <typename Char>
int get_main_arguments(int* count, const Char*** arguments, const Char*** environment) {
  *count = Strings<Char>::get().argument_count;
  *arguments = *arguments_variable<Char>();
  *environment = environment_list<Char>();
  return 0;
}

// Looks in the current folder, and then in each that the variable lists.
template <typename Char>
Errno search_list_checked(const Char* given_name, const Char* variable, Char* target, size_t capacity) {
  if (given_name == nullptr || target == nullptr || capacity == 0) return reject_and_empty(target, capacity);
  const std::string name = narrow(given_name), list = environment_value(narrow(variable)).value_or("");
  std::string path = full_path(name);
  for (std::string_view rest = list; name.empty() || !details_at(path);) {
    target[0] = 0;
    if (rest.empty()) return set_errno(Errno::no_entry);
    path = take_field(rest, list.starts_with('/') ? ":;" : ";");  // the host's lists have colons
    append(path, path.empty() || path.ends_with('\\') || path.ends_with('/') ? "" : "\\", name);
  }
  return copy_checked<Char>(target, capacity, text_as<Char>(path));
}

template <typename Char>
void search_list(const Char* name, const Char* variable, Char* target) {
  search_list_checked(name, variable, target, MAX_PATH);
}

// The tables are made on first use, so start-up code has nothing to prepare. Wildcards are the shell's business.
Errno configure_arguments(int mode) { return mode >= 0 && mode <= 2 ? Errno::none : invalid_parameter(); }
int initialize_environment() { return 0; }

}  // namespace

CRT_EXPORT_PAIR(getenv, _wgetenv, get_variable);
CRT_EXPORT_PAIR(getenv_s, _wgetenv_s, get_variable_checked);
CRT_EXPORT_PAIR(_dupenv_s, _wdupenv_s, duplicate_variable);
CRT_EXPORT_PAIR(_putenv, _wputenv, put_entry);
CRT_EXPORT_PAIR(_putenv_s, _wputenv_s, set_variable);
CRT_EXPORT_PAIR(_searchenv, _wsearchenv, search_list);
CRT_EXPORT_PAIR(_searchenv_s, _wsearchenv_s, search_list_checked);
CRT_EXPORT_PAIR(__p__environ, __p__wenviron, environment_variable);
CRT_EXPORT_PAIR(_get_initial_narrow_environment, _get_initial_wide_environment, environment_list);
CRT_EXPORT_PAIR(__p___argv, __p___wargv, arguments_variable);
CRT_EXPORT_PAIR(__p__acmdln, __p__wcmdln, command_variable);
CRT_EXPORT_PAIR(__p__pgmptr, __p__wpgmptr, program_variable);
CRT_EXPORT_PAIR(_get_pgmptr, _get_wpgmptr, get_program);
WIN32_EXPORT(crt, int*, __p___argc, ()) { return &Strings<char>::get().argument_count; }
CRT_EXPORT(_configure_narrow_argv, configure_arguments);
CRT_EXPORT(_configure_wide_argv, configure_arguments);
CRT_EXPORT(_initialize_narrow_environment, initialize_environment);
CRT_EXPORT(_initialize_wide_environment, initialize_environment);

WIN32_EXPORT_AS(msvcrt, __getmainargs, get_main_arguments<char>);
WIN32_EXPORT_AS(msvcrt, __wgetmainargs, get_main_arguments<char16_t>);
WIN32_EXPORT_AS(msvcrt, _get_environ, get_environment<char>);
WIN32_EXPORT_AS(msvcrt, _get_wenviron, get_environment<char16_t>);
WIN32_EXPORT_DATA(msvcrt, _environ, environment_variable<char>());
WIN32_EXPORT_DATA(msvcrt, _wenviron, environment_variable<char16_t>());
WIN32_EXPORT_DATA(msvcrt, __argc, api___p___argc());
WIN32_EXPORT_DATA(msvcrt, __argv, arguments_variable<char>());
WIN32_EXPORT_DATA(msvcrt, __wargv, arguments_variable<char16_t>());
WIN32_EXPORT_DATA(msvcrt, _acmdln, command_variable<char>());
WIN32_EXPORT_DATA(msvcrt, _wcmdln, command_variable<char16_t>());
WIN32_EXPORT_DATA(msvcrt, _pgmptr, program_variable<char>());
WIN32_EXPORT_DATA(msvcrt, _wpgmptr, program_variable<char16_t>());

}  // namespace dlgraft::win32::crt
