#include "platform/system_profile.h"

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

}  // namespace

constexpr SystemProfile glibc_profile{.name = "glibc",
                                      .libraries = glibc_libraries,
                                      .libc = "libc.so.6",
                                      .libm = "libm.so.6",
                                      .unwinder = "libgcc_s.so.1",
                                      .zlib = "libz.so.1",
                                      .search_order = glibc_search_order,
                                      .cache_path = "/etc/ld.so.cache",
                                      .default_folders = "/$LIB:/usr/$LIB:/lib64:/usr/lib64:/lib:/usr/lib",
                                      .lib_prefix = "lib/",
                                      .hwcaps_folder = "glibc-hwcaps"};

SystemRole SystemProfile::role_of(std::string_view soname) const {
  // Nearly all names start with "lib", so the letter after that rules most out without a call.
  constexpr size_t after_lib = 3;
  for (const Library& entry : libraries) {
    if (soname.size() < entry.length || soname[after_lib] != entry.soname[after_lib]) continue;
    const std::string_view known(entry.soname, entry.length);
    if (known.ends_with('-') ? soname.starts_with(known) : soname == known) return entry.role;
  }
  return SystemRole::none;
}

}  // namespace dlgraft::platform
