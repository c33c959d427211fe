#include <dlgraft/windows.h>

#include <charconv>

#include "api/boundary.h"
#include "loader/state.h"

using namespace dlgraft;
using api::unwrap;
using loader::Library;
using loader::LoaderLock;

namespace {

Error null_argument(std::string_view what) { return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, what, " is null"); }

template <typename Load>
dlgraft_library* load_with(const dlgraft_options* options, dlgraft_error** error, const Load& load) {
  return api::wrap(api::returning_pointer(error, [&] { return api::with_options(options, load); }));
}

[[gnu::noinline]] void report_failed_lookup(Library* library, const char* name, const char* version,
                                            dlgraft_error** error) {
  api::returning_pointer(error, [&]() -> Result<void*> {
    if (library == nullptr) return null_argument("the library");
    return name == nullptr ? null_argument("the symbol's name") : library->lookup_error(name, version);
  });
}

[[gnu::noinline]] void* get_symbol(Library* library, const char* name, const char* version, dlgraft_error** error) try {
  const auto found = library != nullptr && name != nullptr ? library->find_symbol(name, version) : std::nullopt;
  if (error != nullptr) {
    *error = nullptr;
    if (!found) report_failed_lookup(library, name, version, error);
  }
  return found.value_or(nullptr);
} catch (const std::bad_alloc&) {
  if (error != nullptr) *error = api::out_of_memory();
  return nullptr;
}

}  // namespace

dlgraft_library* api::load_open_file(FunctionRef<Result<os::File>()> borrow, uint64_t offset, uint64_t size,
                                     std::string_view label, const dlgraft_options* options, dlgraft_error** error) {
  return load_with(options, error, [&](const loader::Request& request) -> Result<Library*> {
    DLGRAFT_TRY_ASSIGN(os::File file, about(label, borrow()));
    DLGRAFT_TRY_ASSIGN(const link::Source source,
                       about(label, link::Source::from_file(std::move(file), label, FileOffset(offset), size)));
    return loader::load_source(request, source);
  });
}

dlgraft_library* dlgraft_load_library(const char* name, const dlgraft_options* options, dlgraft_error** error) {
  return load_with(options, error, [&](const loader::Request& request) -> Result<Library*> {
    if (name == nullptr) return null_argument("the library's name");
    return loader::load_by_name(request, name);
  });
}

dlgraft_library* dlgraft_load_memory(const void* bytes, size_t size, const char* name, const dlgraft_options* options,
                                     dlgraft_error** error) {
  return load_with(options, error, [&](const loader::Request& request) -> Result<Library*> {
    if (bytes == nullptr && size != 0) return null_argument("the image");
    return loader::load_source(request, link::Source::from_memory({bytes, size}, name != nullptr ? name : "<memory>"));
  });
}

void* dlgraft_get_symbol(dlgraft_library* library, const char* name, dlgraft_error** error) {
  return get_symbol(unwrap(library), name, nullptr, error);
}

void* dlgraft_get_versioned_symbol(dlgraft_library* library, const char* name, const char* version,
                                   dlgraft_error** error) {
  return get_symbol(unwrap(library), name, version, error);
}

void* dlgraft_get_ordinal(dlgraft_library* library, uint32_t ordinal, dlgraft_error** error) {
  char name[16] = "#";
  std::to_chars(name + 1, name + sizeof(name) - 1, ordinal);
  return dlgraft_get_symbol(library, name, error);
}

void dlgraft_free_library(dlgraft_library* library) {
  if (library != nullptr) loader::free_handle(*unwrap(library));
}

dlgraft_library* dlgraft_retain_library(dlgraft_library* library) {
  if (library == nullptr) return nullptr;
  // The library has a handle already, so this allocates nothing.
  const LoaderLock lock;
  loader::Collector::add_handle(*unwrap(library));
  return library;
}

dlgraft_status dlgraft_keep_library(dlgraft_library* library) {
  if (library == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  const LoaderLock lock;
  loader::Hold::for_good(*unwrap(library));
  return DLGRAFT_OK;
}

dlgraft_status dlgraft_promote_library(dlgraft_library* handle) {
  if (handle == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  Library& library = *unwrap(handle);
  return api::returning_status([&] {
    const LoaderLock lock;
    const bool is_in_default = library.is_host() || library.space().sees_host();
    loader::Namespace& space = is_in_default ? loader::namespaces().the_default() : library.space();
    return library.promote(space, library.policy()->run_code) ? DLGRAFT_OK : DLGRAFT_ERROR_UNSUPPORTED;
  });
}
