#include "os/glob.h"

#include <fnmatch.h>

namespace dlgraft::os {

bool matches_glob(const char* glob, const char* text) { return fnmatch(glob, text, FNM_NOESCAPE) == 0; }

}  // namespace dlgraft::os
