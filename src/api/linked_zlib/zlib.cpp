// For a build that has zlib's inflate linked in and hidden, as its hosts often have no libz.so.1 to load.
#include "loader/zlib.h"

// Only their addresses are taken here.
extern "C" void inflateInit2_(), inflate(), inflateEnd();

namespace dlgraft::loader {

zip::Zlib linked_zlib() {
  return {reinterpret_cast<void*>(inflateInit2_), reinterpret_cast<void*>(inflate),
          reinterpret_cast<void*>(inflateEnd)};
}

}  // namespace dlgraft::loader
