#include <dlgraft/cache.h>
#include <dlgraft/windows.h>

#include "api/boundary.h"
#include "loader/state.h"

using namespace dlgraft;
using api::change_options;
using loader::LoaderLock;
using loader::Policy;

namespace {

bool has_text(const char* text) { return text != nullptr && *text != '\0'; }

// For an option that this host cannot turn on.
dlgraft_status refuse_option(dlgraft_options* options, const char* call, const char* reason) {
  if (options == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  const LoaderLock lock;
  if (options->failure == DLGRAFT_OK) {
    options->failure = DLGRAFT_ERROR_UNSUPPORTED;
    options->failed_call = call;
    options->failure_reason = reason;
  }
  return DLGRAFT_ERROR_UNSUPPORTED;
}

}  // namespace

dlgraft_status api::change_options(dlgraft_options* options, const char* call, bool are_arguments_valid,
                                   FunctionRef<void(Policy&)> change) {
  if (options == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  const LoaderLock lock;
  const dlgraft_status status = returning_status([&] {
    if (!are_arguments_valid) return DLGRAFT_ERROR_INVALID_ARGUMENT;
    if (options->policy.use_count() > 1) options->policy = std::make_shared<Policy>(*options->policy);
    change(*options->policy);
    return DLGRAFT_OK;
  });
  if (status != DLGRAFT_OK && options->failure == DLGRAFT_OK) {
    options->failure = status;
    options->failed_call = call;
  }
  return status;
}

Result<loader::Library*> api::with_options(const dlgraft_options* options,
                                           FunctionRef<Result<loader::Library*>(const loader::Request&)> load) {
  const LoaderLock lock;
  if (options != nullptr && options->failure != DLGRAFT_OK) {
    return fail(options->failure, "the options cannot be used, because a call of ", options->failed_call, " has failed",
                *options->failure_reason != '\0' ? ": " : "", options->failure_reason);
  }
  loader::Namespace* const chosen = options != nullptr ? options->space.get() : nullptr;
  const loader::NamespaceRef space(chosen != nullptr ? chosen : &loader::namespaces().the_default());
  return load({.space = space.get(),
               .policy = options != nullptr ? options->policy : loader::plain_policy(),
               .takes_object_code = true});
}

dlgraft_namespace* dlgraft_namespace_new() {
  return api::returning_pointer(nullptr, []() -> Result<dlgraft_namespace*> {
    const LoaderLock lock;
    return reinterpret_cast<dlgraft_namespace*>(loader::namespaces().create().release());
  });
}

void dlgraft_namespace_free(dlgraft_namespace* space) {
  if (space == nullptr) return;
  const LoaderLock lock;
  const auto last_use = loader::NamespaceRef::adopt(api::unwrap(space));
}

dlgraft_options* dlgraft_options_new() {
  return api::returning_pointer(nullptr, []() -> Result<dlgraft_options*> { return new dlgraft_options; });
}

void dlgraft_options_free(dlgraft_options* options) {
  if (options == nullptr) return;
  const LoaderLock lock;
  delete options;
}

dlgraft_status dlgraft_options_add_search_path(dlgraft_options* options, const char* directory) {
  return change_options(options, __func__, has_text(directory),
                        [&](Policy& policy) { policy.search_paths.emplace_back(directory); });
}

dlgraft_status dlgraft_options_add_archive(dlgraft_options* options, const char* path, const void* bytes, size_t size) {
  return change_options(options, __func__, has_text(path) && bytes != nullptr, [&](Policy& policy) {
    link::offer_archive(policy.archives, path, {bytes, size});
  });
}

dlgraft_status dlgraft_options_set_namespace(dlgraft_options* options, dlgraft_namespace* space) {
  if (options == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  const LoaderLock lock;
  options->space = loader::NamespaceRef(api::unwrap(space));
  return DLGRAFT_OK;
}

dlgraft_status dlgraft_options_define_symbol(dlgraft_options* options, const char* name, void* address) {
  return change_options(options, __func__, has_text(name),
                        [&](Policy& policy) { policy.imports.symbols[name] = address; });
}

dlgraft_status dlgraft_options_provide_library(dlgraft_options* options, const char* soname) {
  return change_options(options, __func__, has_text(soname),
                        [&](Policy& policy) { policy.imports.provided_libraries.emplace(soname); });
}

dlgraft_status dlgraft_options_need_library(dlgraft_options* options, const char* name) {
  return change_options(options, __func__, has_text(name),
                        [&](Policy& policy) { policy.needed_libraries.emplace_back(name); });
}

dlgraft_status dlgraft_options_restrict_imports(dlgraft_options* options) {
  return change_options(options, __func__, true, [](Policy& policy) {
    if (!policy.imports.allow_list) policy.imports.allow_list.emplace();
  });
}

dlgraft_status dlgraft_options_allow_import(dlgraft_options* options, const char* glob) {
  return change_options(options, __func__, has_text(glob), [&](Policy& policy) {
    std::vector<std::string>& globs =
        policy.imports.allow_list ? *policy.imports.allow_list : policy.imports.allow_list.emplace();
    const auto place = std::lower_bound(globs.begin(), globs.end(), glob);
    if (place == globs.end() || *place != glob) globs.emplace(place, glob);
  });
}

dlgraft_status dlgraft_options_set_run_code(dlgraft_options* options, bool run_code) {
  return change_options(options, __func__, true, [&](Policy& policy) { policy.run_code = run_code; });
}

dlgraft_status dlgraft_options_set_cache_dir(dlgraft_options* options, const char* directory) {
  return change_options(options, __func__, directory == nullptr || has_text(directory),
                        [&](Policy& policy) { policy.cache_dir = directory != nullptr ? directory : ""; });
}

dlgraft_status dlgraft_options_set_cache_limit(dlgraft_options* options, uint64_t bytes) {
  return api::change_options(options, __func__, true, [&](loader::Policy& policy) { policy.cache_limit = bytes; });
}

dlgraft_status dlgraft_options_set_open_files(dlgraft_options* options, bool open_files) {
  return change_options(options, __func__, true, [&](Policy& policy) { policy.opens_files = open_files; });
}

dlgraft_status dlgraft_options_set_debuggable(dlgraft_options* options, bool debuggable) {
  if (!platform::has_mmap && debuggable)
    return refuse_option(options, __func__, "Windows has no memfds for a debugger to read");
  return change_options(options, __func__, true, [&](Policy& policy) { policy.debuggable = debuggable; });
}

dlgraft_status dlgraft_options_set_use_memfd(dlgraft_options* options, bool use_memfd) {
  if (!platform::has_mmap && use_memfd) return refuse_option(options, __func__, "Windows has no memfds");
  return change_options(options, __func__, true, [&](Policy& policy) { policy.uses_memfd = use_memfd; });
}

dlgraft_status dlgraft_options_set_bridge(dlgraft_options* options, bool bridge) {
  if (platform::has_system_dlls && bridge)
    return refuse_option(options, __func__, "Windows has no C library for ELF plugins to be bridged to");
  return change_options(options, __func__, true, [&](Policy& policy) { policy.bridges = bridge; });
}

dlgraft_status dlgraft_options_set_timing(dlgraft_options* options, bool timing) {
  return change_options(options, __func__, true, [&](Policy& policy) { policy.timing = timing; });
}

dlgraft_status dlgraft_options_set_resolver(dlgraft_options* options, dlgraft_resolver resolver, void* context) {
  return change_options(options, __func__, true, [&](Policy& policy) {
    policy.imports.resolver = {resolver, context};
  });
}

dlgraft_status dlgraft_options_set_provider(dlgraft_options* options, dlgraft_provider provider, void* context) {
  return change_options(options, __func__, true, [&](Policy& policy) { policy.provider = {provider, context}; });
}

dlgraft_status dlgraft_options_refuse_missing_imports(dlgraft_options* options) {
  return change_options(options, __func__, true, [](Policy& policy) { policy.imports.refuses_missing_imports = true; });
}

dlgraft_status dlgraft_options_log_missing_imports(dlgraft_options* options) {
  return change_options(options, __func__, true, [](Policy& policy) { policy.imports.logs_missing_imports = true; });
}
