#include "api/preload/settings.h"

#include "api/preload/environment.h"
#include "api/preload/prepare.h"
#include "api/preload/report.h"
#include "loader/dl/dl.h"
#include "loader/state.h"
#include "loader/transaction.h"
#include "os/process.h"
#include "os/system.h"

namespace dlgraft::preload {
namespace {

constinit std::atomic<bool> is_applied{false};

loader::Policy policy_from_environment() {
  loader::Policy policy;
  policy.cache_dir = os::environment_variable(cache_variable);
  policy.uses_memfd = !os::environment_variable(memfd_variable).empty();
  policy.bridges = !os::environment_variable(bridge_variable).empty();
  for (std::string_view list = os::environment_variable(search_variable); !list.empty();) {
    policy.search_paths.emplace_back(take_field(list, "\n"));
  }
  for (std::string_view list = os::environment_variable(provide_variable); !list.empty();) {
    policy.imports.provided_libraries.emplace(take_field(list, "\n"));
  }
  if (std::string_view list = os::environment_variable(allow_variable); !take_field(list, "\n").empty()) {
    for (auto& globs = policy.imports.allow_list.emplace(); !list.empty();) globs.emplace_back(take_field(list, "\n"));
  }
  return policy;
}

// They stay until the process ends.
Result<void> load_globals(const loader::Request& request) {
  for (std::string_view list = os::environment_variable(global_variable); !list.empty();) {
    const std::string_view name = take_field(list, "\n");
    DLGRAFT_TRY_ASSIGN(loader::Library* const library, loader::load_by_name(request, name));
    if (!library->promote(library->is_host() ? loader::namespaces().the_default() : *request.space, false))
      return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{name}, ": it cannot be global");
  }
  return {};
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
    DLGRAFT_TRY(load_globals(request));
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
  loader::Policy policy = policy_from_environment();
  if (!policy.cache_dir.empty() || !policy.search_paths.empty() || policy.uses_memfd || policy.bridges ||
      policy.imports != link::ImportPolicy()) {
    loader::dl::set_host_policy(std::make_shared<const loader::Policy>(std::move(policy)));
  }
  if (const std::string_view style = os::environment_variable(report_variable); !style.empty()) start_report(style);
}

}  // namespace dlgraft::preload
