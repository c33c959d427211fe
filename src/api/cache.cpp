#include <dlgraft/cache.h>

#include "api/boundary.h"
#include "loader/prepared/folder.h"

using namespace dlgraft;

namespace {

dlgraft_status in_folder(const char* directory, dlgraft_error** error, FunctionRef<Result<void>()> action) {
  return api::reporting(error, [&]() -> Result<void> {
    if (directory == nullptr || *directory == '\0')
      return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the folder has no name");
    return action();
  });
}

}  // namespace

dlgraft_status dlgraft_cache_list(const char* directory, bool verify, dlgraft_prepared_visitor visit, void* context,
                                  dlgraft_error** error) {
  return in_folder(directory, error, [&]() -> Result<void> {
    if (visit == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the visitor is null");
    return loader::prepared::list_images(directory, verify,
                                         [&](const dlgraft_prepared_image& image) { return visit(&image, context); });
  });
}

dlgraft_status dlgraft_cache_clear(const char* directory, dlgraft_error** error) {
  return in_folder(directory, error, [&] { return loader::prepared::clear_images(directory); });
}
