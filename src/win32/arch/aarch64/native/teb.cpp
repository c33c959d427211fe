#include "win32/arch/windows_abi.h"

namespace dlgraft::arch {

// There is nothing lasting to set: every crossing into Windows code loads x18 anew.
bool install_teb(void*) { return true; }

}  // namespace dlgraft::arch
