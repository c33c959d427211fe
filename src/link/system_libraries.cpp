#include "link/system_libraries.h"

#include <algorithm>

namespace dlgraft::link {
namespace {

struct Known {
  char prefix[23];
  SystemRole role;
};

using enum SystemRole;

constexpr Known known[] = {
    {"libc.so.6", core},
    {"ld-linux-", core},
    {"libpthread.so.0", merged},
    {"libdl.so.2", merged},
    {"libutil.so.1", merged},
    {"libanl.so.1", merged},
    {"libm.so.6", companion},
    {"libmvec.so.1", companion},
    {"libresolv.so.2", companion},
    {"librt.so.1", companion},
    {"libnsl.so.1", companion},
    {"libBrokenLocale.so.1", companion},
    {"libthread_db.so.1", companion},
    {"libgcc_s.so.1", unwinder},
    {"libstdc++.so.6", cxx_runtime},
};

constexpr char support_prefixes[][24] = {"__cxa_",
                                         "__stack_chk_",
                                         "__tls_get_addr",
                                         "__gmon_start__",
                                         "_ITM_",
                                         "_Unwind_",
                                         "__gxx_personality",
                                         "__gcc_personality",
                                         "_dl_find_object",
                                         "__getauxval",
                                         "_Jv_RegisterClasses",
                                         "__register_frame",
                                         "__deregister_frame"};

}  // namespace

SystemRole system_role(std::string_view soname) {
  constexpr size_t telling_letter = 4;
  if (soname.size() <= telling_letter) return none;
  for (const Known& library : known) {
    if (soname[telling_letter] != library.prefix[telling_letter]) continue;
    const std::string_view prefix = library.prefix;
    if (prefix.ends_with('-') ? soname.starts_with(prefix) : soname == prefix) return library.role;
  }
  return none;
}

bool is_compiler_support(std::string_view symbol) {
  return std::ranges::any_of(support_prefixes, [&](const char* prefix) { return symbol.starts_with(prefix); });
}

}  // namespace dlgraft::link
