#include "api/preload/settings.h"

#include "api/preload/environment.h"
#include "api/preload/prepare.h"
#include "loader/dl/dl.h"
#include "loader/state.h"
#include "loader/transaction.h"
#include "os/process.h"
#include "os/system.h"

namespace dlgraft::preload {
namespace {

constinit bool reports_json = false;
constinit std::atomic<bool> is_applied{false};

std::string quoted(std::string_view text) {
  std::string json = "\"";
  for (const char letter : printable(text)) (letter == '"' || letter == '\\' ? json += '\\' : json) += letter;
  return json += '"';
}

// A message's further lines are indented, and hold the items of a list or a further sentence.
std::string on_one_line(std::string_view message) {
  std::string line(take_field(message, "\n"));
  for (bool starts_list = line.ends_with(" in"); !message.empty(); starts_list = false) {
    std::string_view next = take_field(message, "\n");
    next.remove_prefix(std::min(next.find_first_not_of(' '), next.size()));
    append(line, starts_list || line.ends_with(':') || line.ends_with('.') ? " " : "; ", next);
  }
  return line;
}

void report(const loader::dl::Opening& opening) {
  const std::string_view path = opening.library != nullptr ? std::string_view(opening.library->path()) : "";
  const std::string cause = on_one_line(opening.error);
  if (reports_json) {
    return os::write_to_stderr(concat(
        "{\"pid\":", os::process_id(), ",\"name\":", quoted(opening.name),
        ",\"path\":", opening.library ? quoted(path) : "null", ",\"total_ns\":", opening.nanoseconds,
        ",\"libraries_mapped\":", opening.libraries_mapped, ",\"prepared\":", opening.is_prepared() ? "true" : "false",
        ",\"problem\":", cause.empty() ? "null" : quoted(cause), "}\n"));
  }
  const uint64_t microseconds = (opening.nanoseconds + 500) / 1000;
  std::string time = concat(microseconds / 1000, ".", concat(1000 + microseconds % 1000).substr(1), " ms");
  time.insert(0, 11 - std::min<size_t>(time.size(), 11), ' ');
  std::string outcome = opening.library != nullptr ? "already loaded" : "not loaded";
  if (opening.libraries_mapped != 0)
    outcome = concat(opening.libraries_mapped, " mapped", opening.is_prepared() ? ", prepared" : "");
  if (!cause.empty()) outcome = concat("failed: ", cause);
  loader::write_trace({time, "  ", Untrusted{path.empty() ? opening.name : path}, " (", outcome, ")"});
}

loader::Policy policy_from_environment() {
  loader::Policy policy;
  policy.cache_dir = os::environment_variable(cache_variable);
  for (std::string_view list = os::environment_variable(search_variable); !list.empty();) {
    policy.search_paths.emplace_back(take_field(list, "\n"));
  }
  return policy;
}

bool prepare(std::string_view name) {
  loader::Policy policy = policy_from_environment();
  policy.run_code = false;
  const loader::LoaderLock lock;
  const bool is_apart = !os::environment_variable(namespace_variable).empty();
  const loader::NamespaceRef space = is_apart ? loader::namespaces().create() : loader::NamespaceRef();
  const loader::Request request{.space = is_apart ? space.get() : &loader::namespaces().the_default(),
                                .policy = std::make_shared<const loader::Policy>(std::move(policy))};
  const Result<void> prepared = prepare_by_loading(name, [&]() -> Result<dlgraft_origin> {
    DLGRAFT_TRY_ASSIGN(loader::Library* const library, loader::load_by_name(request, name));
    const dlgraft_origin origin = library->origin();
    loader::free_handle(*library);
    return origin;
  });
  if (!prepared) os::write_to_stderr(concat("dlgraft: ", prepared.error().message, "\n"));
  return static_cast<bool>(prepared);
}

// The program may change its environment later.
[[gnu::constructor]] void start() {
  apply_settings();
  std::string_view names = os::environment_variable(prepare_variable);
  if (names.empty()) return;
  bool has_failed = false;
  while (!names.empty()) has_failed |= !prepare(take_field(names, "\n"));
  os::end_process_at_once(has_failed ? 1 : 0);
}

}  // namespace

void apply_settings() {
  // Another library's initialiser may open something before this library's has run, but no thread has started by then.
  if (is_applied.exchange(true)) return;
  if (loader::Policy policy = policy_from_environment(); !policy.cache_dir.empty() || !policy.search_paths.empty()) {
    loader::dl::set_host_policy(std::make_shared<const loader::Policy>(std::move(policy)));
  }
  const std::string_view style = os::environment_variable(report_variable);
  reports_json = style == "json";
  if (!style.empty()) loader::dl::set_open_observer(report);
}

}  // namespace dlgraft::preload
