#include "platform/system_profile.h"

#include "elf/image.h"

namespace dlgraft::platform {
namespace {

// The names lie in the table itself, which so needs no relocations.
constexpr SystemProfile::Library library(std::string_view soname, SystemRole role) {
  SystemProfile::Library entry{static_cast<uint8_t>(soname.size()), {}, role};
  soname.copy(entry.soname, soname.size());
  return entry;
}

constexpr SystemProfile::Library glibc_libraries[] = {
    library("libc.so.6", SystemRole::core),
    library("ld-linux-", SystemRole::core),
    library("libpthread.so.0", SystemRole::merged),
    library("libdl.so.2", SystemRole::merged),
    library("libutil.so.1", SystemRole::merged),
    library("libanl.so.1", SystemRole::merged),
    library("libm.so.6", SystemRole::companion),
    library("libmvec.so.1", SystemRole::companion),
    library("libresolv.so.2", SystemRole::companion),
    library("librt.so.1", SystemRole::companion),
    library("libnsl.so.1", SystemRole::companion),
    library("libBrokenLocale.so.1", SystemRole::companion),
    library("libthread_db.so.1", SystemRole::companion),
    library("libgcc_s.so.1", SystemRole::unwinder),
    library("libstdc++.so.6", SystemRole::cxx_runtime),
};

constexpr SearchRule glibc_search_order[] = {SearchRule::option,        SearchRule::beside,  SearchRule::rpath,
                                             SearchRule::library_path,  SearchRule::runpath, SearchRule::cache,
                                             SearchRule::default_folder};

// One file is the whole C library, and the system loader too. It takes any name with these prefixes for its own, and so
// Alpine's libc.musl-x86_64.so.1.
constexpr SystemProfile::Library musl_libraries[] = {
    library("libc.so", SystemRole::core),
    library("libc.", SystemRole::merged),
    library("ld-musl-", SystemRole::merged),
    library("libdl.", SystemRole::merged),
    library("libm.", SystemRole::merged),
    library("libpthread.", SystemRole::merged),
    library("librt.", SystemRole::merged),
    library("libutil.", SystemRole::merged),
    library("libxnet.", SystemRole::merged),
    library("libgcc_s.so.1", SystemRole::own_unwinder),
    library("libstdc++.so.6", SystemRole::cxx_runtime),
};

constexpr SearchRule musl_search_order[] = {SearchRule::option, SearchRule::beside, SearchRule::library_path,
                                            SearchRule::rpath, SearchRule::default_folder};

// musl 1.2.4 dropped their twins, and its loader binds those to these.
constexpr std::string_view musl_large_file_functions =
    " __fxstat __fxstatat __lxstat __xstat aio_cancel aio_error aio_fsync aio_read aio_return aio_suspend aio_write"
    " alphasort creat fallocate fgetpos fopen freopen fseeko fsetpos fstat fstatat fstatfs fstatvfs ftello ftruncate "
    "ftw"
    " getdents getrlimit glob globfree lio_listio lockf lseek lstat mkostemp mkostemps mkstemp mkstemps mmap nftw open"
    " openat posix_fadvise posix_fallocate pread preadv prlimit pwrite pwritev readdir readdir_r scandir sendfile"
    " setrlimit stat statfs statvfs tmpfile truncate versionsort ";

}  // namespace

constexpr SystemProfile glibc_profile{.name = "glibc",
                                      .libraries = glibc_libraries,
                                      .libc = "libc.so.6",
                                      .libm = "libm.so.6",
                                      .libresolv = "libresolv.so.2",
                                      .unwinder = "libgcc_s.so.1",
                                      .zlib = "libz.so.1",
                                      .loader_prefix = "ld-linux-",
                                      .search_order = glibc_search_order,
                                      .cache_path = "/etc/ld.so.cache",
                                      .default_folders = "/$LIB:/usr/$LIB:/lib64:/usr/lib64:/lib:/usr/lib",
                                      .separators = ":",
                                      .library_path_separators = ":;",
                                      .lib_prefix = "lib/",
                                      .hwcaps_folder = "glibc-hwcaps"};

constexpr SystemProfile musl_profile{.name = "musl",
                                     .libraries = musl_libraries,
                                     .libc = "libc.so",
                                     .libm = "libm.so",
                                     .unwinder = {},
                                     .zlib = "libz.so.1",
                                     .loader_prefix = "ld-musl-",
                                     .libc_path_prefix = "/lib/ld-musl-",
                                     .large_file_functions = musl_large_file_functions,
                                     .has_spare_tls = false,
                                     .bridges_unasked = true,
                                     .search_order = musl_search_order,
                                     .folder_list_prefix = "/etc/ld-musl-",
                                     .default_folders = "/lib:/usr/local/lib:/usr/lib",
                                     .separators = ":\n",
                                     .library_path_separators = ":\n",
                                     .lib_prefix = "lib/",
                                     .has_plain_run_paths = true};

std::string_view prefix_of_loader(std::string_view path) {
  const size_t last = path.starts_with('/') ? path.rfind('/') : 0;
  return last != 0 ? path.substr(0, path.rfind('/', last - 1)) : "";
}

const SystemProfile* system_named_by(std::string_view soname) {
  for (const SystemProfile* system : all_profiles) {
    if (soname == system->libc || soname.starts_with(system->loader_prefix)) return system;
  }
  return soname.starts_with("libc.musl-") ? &musl_profile : nullptr;
}

bool is_whole_libc(const elf::Image& image) {
  // A library that only wraps the first has no cause to define the second.
  const auto defines = [&](std::string_view name) { return image.symbols().find(elf::SymbolQuery(name)) != nullptr; };
  return image.dynamic().dependencies.empty() && defines("__libc_start_main") && defines("stdin");
}

const SystemProfile* system_of(const elf::Image& image) {
  // Android's libc has the same name as musl's, and has versions.
  const auto is_androids = [](const elf::Version& version) { return version.file == musl_profile.libc; };
  if (std::ranges::any_of(image.symbols().versions(), is_androids)) return nullptr;
  if (const SystemProfile* system = system_named_by(image.dynamic().soname)) return system;
  for (const elf::Dependency& dependency : image.dynamic().dependencies) {
    if (const SystemProfile* system = system_named_by(dependency.name)) return system;
  }
  for (const elf::Dependency& dependency : image.dynamic().dependencies) {
    const SystemRole role = glibc_profile.role_of(dependency.name);
    if (role == SystemRole::merged || role == SystemRole::companion) return &glibc_profile;
  }
  return is_whole_libc(image) ? &musl_profile : nullptr;
}

SystemRole SystemProfile::role_of(std::string_view soname) const {
  // Nearly all names start with "lib", so the letter after that rules most out without a call.
  constexpr size_t after_lib = 3;
  for (const Library& entry : libraries) {
    if (soname.size() < entry.length || soname[after_lib] != entry.soname[after_lib]) continue;
    const std::string_view known(entry.soname, entry.length);
    if (known.back() == '-' || known.back() == '.' ? soname.starts_with(known) : soname == known) return entry.role;
  }
  return SystemRole::none;
}

std::string_view SystemProfile::successor_of(std::string_view symbol) const {
  const std::string_view name = symbol == "readdir64_r"  ? "readdir_r"
                                : symbol.ends_with("64") ? symbol.substr(0, symbol.size() - 2)
                                                         : "";
  const std::string_view all = large_file_functions;
  for (size_t at = 0; !name.empty() && (at = all.find(name, at + 1)) != std::string_view::npos;) {
    if (all[at - 1] == ' ' && all.substr(at + name.size()).starts_with(' ')) return all.substr(at, name.size());
  }
  return {};
}

}  // namespace dlgraft::platform
