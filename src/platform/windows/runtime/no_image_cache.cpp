// A prepared image is mapped privately over a range, which Windows cannot do. Every DLL is copied from its own file.
#include "loader/pe/image_cache.h"

namespace dlgraft::loader {

Result<std::unique_ptr<MappedImage>> DllImageCache::map(const link::Source& source) {
  DLGRAFT_TRY_ASSIGN(pe::Headers headers, MappedImage::read_headers(source));
  return MappedImage::copy(source, std::move(headers));
}

void DllImageCache::store(const MappedImage& /*image*/) noexcept {}

}  // namespace dlgraft::loader
