#include "link/search.h"

#include <cerrno>

#include "arch/native.h"
#include "link/detached_image.h"
#include "link/identify.h"
#include "link/sysroot.h"
#include "os/process.h"

namespace dlgraft::link {
namespace {

// Removes NAME or {NAME} from the start of `text`.
bool take_token(std::string_view& text, std::string_view token) {
  const bool is_braced = text.starts_with('{');
  if (!text.substr(is_braced).starts_with(token)) return false;
  const std::string_view rest = text.substr(is_braced + token.size());
  const char next = rest.empty() ? '\0' : rest[0];
  const bool continues = next == '_' || (next >= '0' && next <= '9') || ((next | 0x20) >= 'a' && (next | 0x20) <= 'z');
  if (is_braced ? next != '}' : continues) return false;
  text = rest.substr(is_braced);
  return true;
}

[[gnu::noinline]] bool has_other_token_than_origin(std::string_view list) {
  for (size_t dollar = 0; (dollar = list.find('$')) != std::string_view::npos;) {
    list.remove_prefix(dollar + 1);
    if (!take_token(list, "ORIGIN")) return true;
  }
  return false;
}

const Requester* program_above(const Requester* requester) {
  while (requester != nullptr && !requester->is_program) requester = requester->parent.get();
  return requester;
}

bool is_cxx_runtime(std::string_view name) {
  return platform::native_profile().role_of(name) == platform::SystemRole::cxx_runtime;
}

[[gnu::cold]] bool is_built_for_another(const Source& source, const platform::SystemProfile& wanted) {
  const auto copy = DetachedImage::read(source, nullptr);
  const platform::SystemProfile* const system = copy ? platform::system_of(copy->image) : nullptr;
  return system != nullptr && system != &wanted;
}

// Null if the file cannot be opened or mapped.
std::shared_ptr<const LdCacheFile::Contents> map_cache_file(const arena::String& path) {
  int error_number = 0;
  const os::File file = os::File::try_open(path.c_str(), error_number);
  if (!file) return nullptr;
  const auto info = file.info();
  if (!info) return nullptr;
  auto mapping = os::Mapping::of_file(file, {}, info->size, os::read_only);
  return mapping ? arena::make_shared<LdCacheFile::Contents>(
                       LdCacheFile::Contents{std::move(*mapping), FileStamp::of(*info)})
                 : nullptr;
}

// A list that exists and cannot be read has no folders.
[[gnu::noinline]] arena::String read_folder_list(const SearchSettings& settings) {
  constexpr uint64_t most_bytes = 64 << 10;
  const std::string_view below = settings.asks_system ? platform::system_prefix() : settings.loader_prefix;
  const arena::String path = path_for_cpu(settings, arena::concat(below, settings.system->folder_list_prefix), ".path");
  int error_number = 0;
  const os::File file = os::File::try_open(path.c_str(), error_number);
  if (!file) return arena::String(error_number == ENOENT ? settings.system->default_folders : "");
  const auto info = file.info();
  arena::String list(info ? std::min(info->size, most_bytes) : 0, '\0');
  const auto size = file.read_at({}, std::as_writable_bytes(std::span(list)));
  list.resize(size ? *size : 0);
  return list;
}

}  // namespace

std::string_view describe(SearchRule rule) {
  switch (rule) {
    case SearchRule::path:
      return "path";
    case SearchRule::option:
      return "search path";
    case SearchRule::beside:
      return "beside its importer";
    case SearchRule::rpath:
      return "RPATH";
    case SearchRule::library_path:
      return platform::has_system_dlls ? "Windows' order" : "LD_LIBRARY_PATH";
    case SearchRule::runpath:
      return "RUNPATH";
    case SearchRule::cache:
      return "ld.so.cache";
    case SearchRule::default_folder:
      break;
  }
  return "default folder";
}

SearchSettings SearchSettings::of_process(Files& files, std::span<const std::string> option_folders) {
  return {
      .files = &files,
      .architecture = &arch::native(),
      .option_folders = option_folders,
      .library_path = platform::has_system_dlls ? "" : os::environment_variable("LD_LIBRARY_PATH"),
      .starting_library_path = platform::starting_library_path(),
      .hwcaps = platform::native_profile().has_hwcaps() ? arch::hwcaps_folders() : std::span<const std::string_view>(),
      .platform = os::platform_name(),
      .asks_system = files.opens_files(),
      .is_for_this_cpu = true,
      .is_privileged = os::is_privileged()};
}

[[gnu::noinline]] arena::String below_sysroot(const SearchSettings& settings, std::string_view path) {
  return settings.sysroot.empty() ? arena::String(path) : arena::concat(settings.sysroot, path);
}

arena::String path_for_cpu(const SearchSettings& settings, std::string_view prefix, std::string_view suffix) {
  std::string_view triple = settings.architecture->multiarch;
  const arena::String path = arena::concat(settings.sysroot, prefix, take_field(triple, "-"), suffix);
  return settings.sysroot.empty() ? path : follow_links_below(settings.sysroot, path);
}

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

std::string_view LdCacheFile::path_of(std::string_view name) {
  if (!cache_) {
    if (!contents_ || current_stamp() != contents_->stamp) contents_ = map_cache_file(path());
    cache_.emplace(contents_ ? contents_->mapping.bytes() : Bytes());
  }
  return cache_->find(name, *settings_.architecture, settings_.hwcaps);
}

std::optional<FileStamp> LdCacheFile::current_stamp() const {
  const auto now = os::file_info(path().c_str());
  return now ? std::optional(FileStamp::of(*now)) : std::nullopt;
}

// Replaces $ORIGIN, $LIB and $PLATFORM. Nothing if the path has one that has no value here.
std::optional<arena::String> Search::expand(std::string_view path, const Requester* owner, SearchRule rule) const {
  arena::String expanded(path.starts_with('/') ? settings_.sysroot : "");
  for (size_t dollar = 0; (dollar = path.find('$')) != std::string_view::npos;) {
    expanded += path.substr(0, dollar);
    path.remove_prefix(dollar + 1);
    if (take_token(path, "ORIGIN")) {
      // Whoever starts a set-uid program can choose its folder, by a hard link.
      if (owner == nullptr || owner->origin.empty() || (settings_.is_privileged && owner->is_program)) return {};
      expanded += owner->origin;
    } else if (take_token(path, "LIB")) {
      const bool asks_system = settings_.asks_system && rule != SearchRule::default_folder;
      const arena::String folder = asks_system ? platform::lib_folder() : "";
      folder.empty() ? append(expanded, settings_.system->lib_prefix, settings_.architecture->multiarch)
                     : append(expanded, folder);
    } else if (take_token(path, "PLATFORM")) {
      if (settings_.platform.empty()) return {};
      expanded += settings_.platform;
    } else {
      expanded += '$';
    }
  }
  expanded += path;
  return expanded;
}

bool Search::visit_list(std::string_view list, SearchRule rule, const Requester* owner, Visit visit) const {
  const platform::SystemProfile& system = *settings_.system;
  if (system.has_plain_run_paths && rule == SearchRule::rpath && has_other_token_than_origin(list)) return false;
  while (!list.empty()) {
    // To glibc an empty entry is the current folder; it is nearly always an accident of a shell script.
    const std::string_view entry =
        take_field(list, rule == SearchRule::library_path ? system.library_path_separators : system.separators);
    const auto folder = entry.empty() ? std::nullopt : expand(entry, owner, rule);
    if (folder && (!settings_.is_privileged || folder->starts_with('/')) && visit(*folder, rule)) return true;
  }
  return false;
}

// No run path could name the folder of an archive that its library was later put in.
[[gnu::noinline]] bool Search::visit_archive_folders(const Requester* requester, Visit visit) const {
  std::string_view last;
  for (const Requester* above = requester; above != nullptr; above = above->parent.get()) {
    if (std::exchange(last, above->origin) == above->origin || !settings_.files->is_in_archive(last)) continue;
    if (visit(above->origin, SearchRule::beside)) return true;
  }
  return false;
}

std::string_view Search::default_folders() const {
  const platform::SystemProfile& system = *settings_.system;
  if (system.folder_list_prefix.empty() || !settings_.files->opens_files()) return system.default_folders;
  if (!listed_folders_) listed_folders_ = read_folder_list(settings_);
  return *listed_folders_;
}

bool Search::visit_rule(SearchRule rule, const Requester* requester, Visit visit) const {
  const bool is_plain = settings_.system->has_plain_run_paths;
  const bool has_runpath = !is_plain && requester != nullptr && requester->runpath;
  const bool has_defaults = is_plain || requester == nullptr || !requester->skips_default_folders;
  switch (rule) {
    case SearchRule::option:
      return std::ranges::any_of(settings_.option_folders,
                                 [&](std::string_view folder) { return visit(arena::String(folder), rule); });
    case SearchRule::beside:
      for (const Requester* above = requester; above != nullptr; above = above->parent.get()) {
        if (!settings_.files->is_plain(above->origin)) return visit_archive_folders(above, visit);
      }
      return false;
    case SearchRule::rpath:
      for (const Requester* owner = requester; owner != nullptr && !has_runpath; owner = owner->parent.get()) {
        if (visit_list(is_plain && owner->runpath ? *owner->runpath : owner->rpath, rule, owner, visit)) return true;
      }
      return false;
    case SearchRule::library_path:
      return visit_list(settings_.library_path, rule, program_above(requester), visit) ||
             (settings_.starting_library_path != settings_.library_path &&
              visit_list(settings_.starting_library_path, rule, program_above(requester), visit));
    case SearchRule::runpath:
      return has_runpath && visit_list(*requester->runpath, rule, requester, visit);
    case SearchRule::cache:
      return has_defaults && settings_.files->opens_files() && visit({}, rule);
    case SearchRule::default_folder:
      return has_defaults && visit_list(default_folders(), rule, nullptr, visit);
    case SearchRule::path:
      break;
  }
  return false;
}

bool Search::for_each_folder(const Requester* requester, Visit visit) {
  return std::ranges::any_of(settings_.system->search_order,
                             [&](SearchRule rule) { return visit_rule(rule, requester, visit); });
}

bool Search::has_hwcaps_folder(const arena::String& folder) {
  if (settings_.hwcaps.empty() || !settings_.system->has_hwcaps()) return false;
  for (const auto& [seen, exists] : hwcaps_folders_seen_) {
    if (seen == folder) return exists;
  }
  const bool exists = settings_.files->exists(arena::join_path(folder, settings_.system->hwcaps_folder));
  return hwcaps_folders_seen_.emplace_back(folder, exists).second;
}

bool Search::for_each_candidate(std::string_view name, const Requester* requester, Visit visit) {
  if (!is_path(name)) return visit_candidates(name, requester, visit);
  const auto path = expand(name, requester);
  return path && visit(*path, SearchRule::path);
}

bool Search::visit_candidates(std::string_view name, const Requester* requester, Visit visit) {
  return for_each_folder(requester, [&](const arena::String& folder, SearchRule rule) {
    if (rule != SearchRule::cache) return visit_candidates_in(folder, name, rule, visit);
    const std::string_view path = index_.path_of(name);
    return !path.empty() && visit(below_sysroot(settings_, path), rule);
  });
}

[[gnu::noinline]] bool Search::visit_candidates_in(const arena::String& folder, std::string_view name, SearchRule rule,
                                                   Visit visit) {
  if (has_hwcaps_folder(folder)) {
    for (const std::string_view level : settings_.hwcaps) {
      const arena::String below = arena::concat(settings_.system->hwcaps_folder, "/", level, "/", name);
      if (visit(arena::join_path(folder, below), rule)) return true;
    }
  }
  return visit(arena::join_path(folder, name), rule);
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
