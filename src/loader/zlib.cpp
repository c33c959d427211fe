#include "loader/zlib.h"

#include "loader/state.h"
#include "loader/support_library.h"
#include "platform/platform.h"

namespace dlgraft::loader {

Result<void> load_zlib(const Policy& policy, std::string_view need) {
  if (!state.zlib) state.zlib = linked_zlib();
  if (state.zlib) return {};
  auto library = load_support_library(platform::native_profile().zlib, policy);
  if (!library && library.error().code == DLGRAFT_ERROR_OUT_OF_MEMORY) return library.take_failure();
  if (library) {
    const auto find = [&](const char* name) { return (*library)->find_symbol(name, nullptr).value_or(nullptr); };
    state.zlib = {find("inflateInit2_"), find("inflate"), find("inflateEnd")};
    if (state.zlib) return {};
  }
  return fail(DLGRAFT_ERROR_UNSUPPORTED, need,
              "\n  An entry that is stored, as by `dlgraft bundle` or `zip -0`, needs no zlib.\n  ",
              library ? concat(Untrusted{(*library)->path()}, ": it has no inflate") : library.error().message);
}

}  // namespace dlgraft::loader
