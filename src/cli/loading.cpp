#include "cli/loading.h"

#include <new>

#include <dlgraft/windows.h>
#include "cli/json.h"
#include "cli/output.h"
#include "os/file.h"
#include "os/system.h"

namespace dlgraft::cli {
namespace {

constexpr size_t largest_input = size_t{4} << 30;

// For the command this is a failed job, not a crash.
template <bool as_json>
void end_for_fatal_error(const char* message, void*) {
  if (as_json) print_failed_report({DLGRAFT_ERROR_INITIALIZER_FAILED, message});
  print_error(message);
  os::end_process_at_once(exit_failure);
}

}  // namespace

// A call that fails here makes every load fail, and is reported then.
Loader Loader::from(const Arguments& arguments) {
  Loader loader;
  dlgraft_options* const options = loader.options_.get();
  if (options == nullptr) throw std::bad_alloc();
  if (!arguments.has("--host") || arguments.has("--namespace")) {
    dlgraft_namespace* const space = dlgraft_namespace_new();
    if (space == nullptr) throw std::bad_alloc();
    dlgraft_options_set_namespace(options, space);
    dlgraft_namespace_free(space);
  }
  dlgraft_options_set_timing(options, true);
  dlgraft_options_set_run_code(options, !arguments.has("--no-run"));
  dlgraft_options_set_use_memfd(options, arguments.has("--memfd"));
  dlgraft_options_set_bridge(options, arguments.has("--bridge"));
  if (arguments.has("--log-missing")) dlgraft_options_log_missing_imports(options);
  for (const std::string& folder : arguments.values("--search")) {
    dlgraft_options_add_search_path(options, folder.c_str());
  }
  for (const std::string& glob : arguments.values("--allow")) {
    glob.empty() ? dlgraft_options_restrict_imports(options) : dlgraft_options_allow_import(options, glob.c_str());
  }
  for (const std::string& name : arguments.values("--provide")) dlgraft_options_provide_library(options, name.c_str());
  for (const std::string& name : arguments.values("--need")) dlgraft_options_need_library(options, name.c_str());
  if (arguments.has("--cache")) dlgraft_options_set_cache_dir(options, arguments.value("--cache").c_str());
  dlgraft_set_fatal_handler(arguments.has("--json") ? end_for_fatal_error<true> : end_for_fatal_error<false>, nullptr);
  return loader;
}

Result<Library> Loader::load(const std::string& name) const {
  dlgraft_error* error = nullptr;
  dlgraft_library* library = nullptr;
  if (name == "-") {
    constexpr const char* label = "<stdin>";
    DLGRAFT_TRY_ASSIGN(const std::string bytes, about(label, os::File::borrow(0).read_rest(largest_input)));
    library = dlgraft_load_memory(bytes.data(), bytes.size(), label, options_.get(), &error);
  } else {
    library = dlgraft_load_library(name.c_str(), options_.get(), &error);
  }
  if (library == nullptr) return take(error);
  return Library(library, dlgraft_free_library);
}

Result<std::vector<Library>> Loader::load_globals(const Arguments& arguments) const {
  std::vector<Library> globals;
  for (const std::string& name : arguments.values("--global")) {
    DLGRAFT_TRY_ASSIGN(Library library, load(name));
    if (const dlgraft_status status = dlgraft_promote_library(library.get()); status != DLGRAFT_OK)
      return fail(status, Untrusted{name}, ": it cannot be global");
    globals.push_back(std::move(library));
  }
  return globals;
}

Parameter loaded_operand(Occurs occurs) {
  return {.name = "LIB",
          .help =
              "An ELF library, object file or archive, or a DLL: a path with a slash, a name to seek, or - for "
              "standard input",
          .occurs = occurs,
          .completes = Completes::file};
}

Error take(dlgraft_error* error) {
  const std::unique_ptr<dlgraft_error, void (*)(dlgraft_error*)> owned(error, dlgraft_error_free);
  return {dlgraft_error_code(error), dlgraft_error_message(error)};
}

std::vector<dlgraft_library*> group_of(dlgraft_library* library) {
  std::vector<dlgraft_library*> group{library};
  const auto add = [](dlgraft_library* dependency, void* list) {
    static_cast<decltype(group)*>(list)->push_back(dependency);
    return true;
  };
  dlgraft_list_dependencies(library, add, &group);
  return group;
}

std::vector<dlgraft_segment> segments_of(dlgraft_library* library) {
  std::vector<dlgraft_segment> segments;
  const auto add = [](const dlgraft_segment* segment, void* list) {
    static_cast<decltype(segments)*>(list)->push_back(*segment);
    return true;
  };
  dlgraft_list_segments(library, add, &segments);
  return segments;
}

}  // namespace dlgraft::cli
