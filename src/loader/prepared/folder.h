// The folder that prepared images are kept in. Files with other names are never touched.
#pragma once

#include <dlgraft/cache.h>

#include "base/function_ref.h"
#include "loader/prepared/contents.h"

namespace dlgraft::loader::prepared {

// Makes the folder if need be, and room in it by removing the oldest images. The image appears whole or not at all.
Result<void> write_image(const std::string& path, ImageContents& contents, uint64_t folder_limit);

// A folder that does not exist is an empty one. Verifying reads all of each image.
Result<void> list_images(const std::string& folder, bool verifies,
                         FunctionRef<bool(const dlgraft_prepared_image&)> visit);
Result<void> clear_images(const std::string& folder);

}  // namespace dlgraft::loader::prepared
