// Opens the paths that search_order.cpp lists, takes the first file that will do, and words a search that fails.
#include "link/search.h"

#include <cerrno>

#include <algorithm>
#include "arch/native.h"
#include "link/detached_image.h"
#include "link/identify.h"
#include "link/sysroot.h"

namespace dlgraft::link {
namespace {

bool is_cxx_runtime(std::string_view name) {
  return platform::native_profile().role_of(name) == platform::SystemRole::cxx_runtime;
}

[[gnu::cold]] bool is_built_for_another(const Source& source, const platform::SystemProfile& wanted) {
  const auto copy = DetachedImage::read(source, nullptr);
  const platform::SystemProfile* const system = copy ? platform::system_of(copy->image) : nullptr;
  return system != nullptr && system != &wanted;
}

}  // namespace

Error no_file_allowed(std::string_view name) {
  return fail(DLGRAFT_ERROR_FILE_NOT_FOUND, Untrusted{name},
              ": it is not loaded, and the options allow no file to be opened")
      .phrased(Source::cannot_open(ENOENT), name);
}

arena::String path_in_bundle(std::string_view path, const Requester* requester, Files& files) {
  for (; requester != nullptr; requester = requester->parent.get()) {
    const arena::String top = files.bundle_around(requester->origin);
    if (!top.empty()) return arena::join_path(top, file_name_of(path));
  }
  return {};
}

Result<Found> Search::find(std::string_view name, const Requester* requester) {
  if (!is_path(name) && !name.starts_with('$')) {
    return settings_.bridges ? seek_in_either_system(name, requester) : seek(name, requester, {});
  }
  const bool is_literal = name.find('$') == std::string_view::npos && settings_.sysroot.empty();
  return is_literal ? open_path(name, requester) : open_with_tokens(name, requester);
}

[[gnu::noinline]] Result<Found> Search::open_with_tokens(std::string_view name, const Requester* requester) const {
  return open_path(expand(name, requester).value_or(arena::String(name)), requester);
}

[[gnu::noinline]] Result<Found> Search::open_path(std::string_view path, const Requester* requester) const {
  auto source = settings_.files->open(path);
  if (!source) return open_from_bundle(path, requester, source.take_error());
  return Found{std::move(*source), SearchRule::path};
}

[[gnu::cold]] Result<Found> Search::open_from_bundle(std::string_view path, const Requester* requester,
                                                     Error failure) const {
  const bool is_absent = failure.code == DLGRAFT_ERROR_FILE_NOT_FOUND;
  const arena::String bundled = is_absent ? path_in_bundle(path, requester, *settings_.files) : "";
  auto source = bundled.empty() ? std::nullopt : open_candidate(bundled);
  if (!source && !settings_.files->opens_files() && !settings_.files->is_in_archive(path)) return no_file_allowed(path);
  if (!source) return std::move(failure).about(path);
  if (!*source) return source->take_failure().about(bundled);
  return Found{std::move(**source), SearchRule::beside};
}

// Nothing if there is no such file. That is the usual case, and so makes no Error.
std::optional<Result<Source>> Search::open_candidate(const arena::String& path) const {
  if (!settings_.files->is_plain(path)) return open_unusual_candidate(path);
  const std::string_view sysroot = settings_.sysroot;
  int error_number = 0;
  os::File file =
      os::File::try_open(sysroot.empty() ? path.c_str() : follow_links_below(sysroot, path).c_str(), error_number);
  if (file) return Source::from_file(std::move(file), path);
  if (error_number == ENOENT || error_number == ENOTDIR || error_number == ENAMETOOLONG) return std::nullopt;
  return Source::open_error(error_number);
}

[[gnu::noinline]] std::optional<Result<Source>> Search::open_unusual_candidate(const arena::String& path) const {
  auto source = settings_.files->open(path);
  if (!source && source.error().code == DLGRAFT_ERROR_FILE_NOT_FOUND) return std::nullopt;
  return source;
}

[[gnu::cold]] Search& Search::of_other_system() {
  if (other_) return *other_;
  SearchSettings settings = settings_;
  settings.system = platform::all_profiles[settings_.system == platform::all_profiles[0]];
  settings.asks_system = false;
  if (settings.is_for_this_cpu && settings.system->has_hwcaps()) settings.hwcaps = arch::hwcaps_folders();
  return *(other_ = arena::make_shared<Search>(settings));
}

[[gnu::noinline]] Result<Found> Search::seek_in_either_system(std::string_view name, const Requester* requester) {
  const bool is_own = !is_foreign(requester);
  const platform::SystemProfile* const runtime =
      requester != nullptr && is_cxx_runtime(name) ? requester->system : nullptr;
  auto found = is_own ? seek(name, requester, {}) : of_other_system().seek(name, requester, {.built_for = runtime});
  if (found || found.error().code != DLGRAFT_ERROR_FILE_NOT_FOUND || !settings_.files->opens_files()) return found;
  if (is_own && runtime != nullptr) return found;
  // The other system's folders serve only for its own libraries.
  Search& second = is_own ? of_other_system() : *this;
  const Wanted wanted = is_own ? Wanted{SearchRule::cache, second.settings_.system} : Wanted{.built_for = runtime};
  if (auto elsewhere = second.seek(name, requester, wanted)) return elsewhere;
  Error error = found.take_error();
  append(error.message, "\n  A search as for ", second.settings_.system->name, " finds none that would do");
  return error;
}

Result<Found> Search::seek(std::string_view name, const Requester* requester, Wanted wanted) {
  std::optional<Found> found;
  std::optional<Error> failure;  // what ended the search, or else the first file that was passed over
  visit_candidates(name, requester, [&](const arena::String& path, SearchRule rule) {
    auto candidate = rule >= wanted.first_rule ? open_candidate(path) : std::nullopt;
    if (!candidate) return false;
    Result<Source>& source = *candidate;
    std::optional<Error> error;
    if (!source) {
      error = source.take_error();
      // A folder that may not be entered says nothing about this library.
      if (error->system_error == EACCES && !settings_.files->exists(path)) return false;
    } else if (source->head().as_text().starts_with(elf::magic)) {
      auto architecture = elf_architecture(*source, settings_.architecture);
      if (!architecture) error = architecture.take_error();
    }
    // ld.so.cache lists only libraries for its own system.
    const platform::SystemProfile* const system = wanted.built_for;
    const bool is_inapt =
        !error && system != nullptr &&
        (rule == SearchRule::cache ? settings_.system != system : is_built_for_another(*source, *system));
    if (is_inapt) {
      error = fail(DLGRAFT_ERROR_UNSUPPORTED, "it is not built for ", system->name,
                   ", as its importer is; put a copy that is on the search path");
    }
    if (!error) {
      found.emplace(Found{std::move(*source), rule});
      return true;
    }
    const bool goes_on = is_inapt || error->code == DLGRAFT_ERROR_WRONG_ARCHITECTURE || error->system_error == EACCES;
    if (!failure || !goes_on) failure = std::move(*error).about(path);
    return !goes_on;
  });
  if (found) return std::move(*found);
  return failure ? std::move(*failure) : not_found(name, requester);
}

std::vector<std::string> Search::later_copies(std::string_view found, const Requester* requester) {
  if (is_foreign(requester)) return of_other_system().later_copies(found, requester);
  std::vector<std::string> paths;
  std::vector<FileKey> seen;
  bool is_past = false;
  for_each_candidate(file_name_of(found), requester, [&](const arena::String& candidate, SearchRule) {
    const arena::String path = settings_.sysroot.empty() ? candidate : follow_links_below(settings_.sysroot, candidate);
    if (const auto file = settings_.files->examine(path); file && std::ranges::count(seen, file->stamp.key) == 0) {
      seen.push_back(file->stamp.key);
      if (is_past) paths.emplace_back(path);
    }
    is_past = is_past || candidate == found;
    return false;
  });
  return paths;
}

Error Search::not_found(std::string_view name, const Requester* requester) {
  if (!settings_.files->opens_files()) return no_file_allowed(name);
  Error error = fail(DLGRAFT_ERROR_FILE_NOT_FOUND, Untrusted{name}, ": no such file; it was sought in");
  std::optional<SearchRule> last_rule;
  std::string remarks;
  for_each_folder(requester, [&](const arena::String& folder, SearchRule rule) {
    if (rule == SearchRule::cache) {
      append(error.message, "\n    ", Untrusted{settings_.sysroot}, settings_.system->cache_path);
    } else {
      append(error.message, rule == last_rule ? ", " : concat("\n    ", describe(rule), ": "), Untrusted{folder});
      const std::string path = join_path(folder, name);
      if (const auto target = os::link_target(path.c_str())) {
        append(remarks, "\n  ", Untrusted{path}, " is a dangling symbolic link to ", Untrusted{*target});
      }
    }
    last_rule = rule;
    return false;
  });
  if (!settings_.is_privileged && !name.empty() && os::file_info(std::string(name).c_str())) {
    append(remarks, "\n  The current folder has it, but is not searched unasked: write ./", Untrusted{name});
  }
  error.message += remarks;
  error.system_error = ENOENT;
  return std::move(error).phrased(Source::cannot_open(ENOENT), name);
}

}  // namespace dlgraft::link
