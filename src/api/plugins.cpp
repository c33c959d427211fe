#include <dlgraft/plugins.h>

#include <algorithm>

#include "api/boundary.h"
#include "link/plugin_folder.h"
#include "loader/state.h"
#include "loader/zlib.h"

using namespace dlgraft;

namespace {

Result<std::vector<std::string>> plugins_in(const char* directory, const dlgraft_options* options) {
  const loader::LoaderLock lock;
  const loader::SharedPolicy policy = options != nullptr ? options->policy : loader::plain_policy();
  for (;;) {
    link::Files files({.offered = policy->archives, .zlib = loader::state.zlib});
    auto paths = link::plugins_in(directory, files);
    // Even a symbolic link can be deflated. Where there is no zlib, each load will say so.
    if (!files.has_lacked_zlib() || !loader::load_zlib(*policy, {})) return paths;
  }
}

// Only the lookups of an ELF library go on to its dependencies.
bool may_be_own(const loader::Library& library, std::string_view name) {
  bool is_own = library.format() != link::Format::elf;
  if (!is_own) library.for_each_export([&](const dlgraft_export& symbol) { return !(is_own = symbol.name == name); });
  return is_own;
}

// Copies the address as bytes, since the pointer's type is the caller's.
void fill_in(const dlgraft_entry_point& point, void* address) { std::memcpy(point.target, &address, sizeof address); }

Result<void> find_entry_points(loader::Library& library, std::span<const dlgraft_entry_point> points) {
  std::string missing;
  for (const dlgraft_entry_point& point : points) {
    const auto found = library.find_symbol(point.name, nullptr);
    const bool is_own = found && may_be_own(library, point.name);
    fill_in(point, is_own ? *found : nullptr);
    if (is_own || !point.is_required) continue;
    const std::string cause = found ? concat(Untrusted{point.name}, ", which only a dependency of it has")
                                    : library.lookup_error(point.name, nullptr).message;
    const std::string subject = concat(Untrusted{library.path()}, ": ");
    append(missing, "\n  ", std::string_view(cause).substr(cause.starts_with(subject) ? subject.size() : 0));
  }
  if (missing.empty()) return {};
  return fail(DLGRAFT_ERROR_SYMBOL_NOT_FOUND, Untrusted{library.path()}, ": it lacks required entry points:", missing);
}

}  // namespace

dlgraft_status dlgraft_load_folder(const char* directory, const dlgraft_options* options, dlgraft_plugin_visitor visit,
                                   void* context, dlgraft_error** error) {
  return api::reporting(error, [&]() -> Result<void> {
    if (directory == nullptr || *directory == '\0' || visit == nullptr) {
      return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "loading a folder takes its path and a visitor");
    }
    DLGRAFT_TRY_ASSIGN(const auto paths, plugins_in(directory, options));
    for (const std::string& path : paths) {
      dlgraft_error* failure = nullptr;
      dlgraft_library* library = dlgraft_load_library(path.c_str(), options, &failure);
      const ScopeExit release([&] {
        dlgraft_free_library(library);
        dlgraft_error_free(failure);
      });
      if (!visit(path.c_str(), library, failure, context)) break;
    }
    return {};
  });
}

dlgraft_status dlgraft_get_entry_points(dlgraft_library* library, const dlgraft_entry_point* points, size_t count,
                                        dlgraft_error** error) {
  const std::span wanted(points, points != nullptr ? count : 0);
  const dlgraft_status status = api::reporting(error, [&]() -> Result<void> {
    const auto is_whole = [](const dlgraft_entry_point& point) { return point.name && point.target; };
    if (library == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the library is null");
    if (wanted.size() != count || !std::ranges::all_of(wanted, is_whole)) {
      return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "each entry point needs a name and a target");
    }
    return find_entry_points(*api::unwrap(library), wanted);
  });
  for (const dlgraft_entry_point& point : wanted) {
    if (status != DLGRAFT_OK && point.target != nullptr) fill_in(point, nullptr);
  }
  return status;
}

size_t dlgraft_make_file_name(char* buffer, size_t size, dlgraft_format format, const char* name, const char* version) {
  if (buffer == nullptr) size = 0;
  size_t length = 0;
  const auto write = [&](std::initializer_list<std::string_view> pieces) {
    for (const std::string_view piece : pieces) {
      if (length < size) piece.copy(buffer + length, size - length);
      length += piece.size();
    }
  };
  const std::string_view number = version != nullptr ? version : "";
  if (name != nullptr && *name != '\0') {
    if (format == DLGRAFT_FORMAT_ELF) write({"lib", name, number.empty() ? ".so" : ".so.", number});
    if (format == DLGRAFT_FORMAT_PE) write({name, number, ".dll"});
  }
  if (size != 0) buffer[std::min(length, size - 1)] = '\0';
  return length;
}
