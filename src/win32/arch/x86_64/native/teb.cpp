#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "win32/arch/windows_abi.h"

namespace dlgraft::arch {

bool install_teb(void* teb) { return syscall(SYS_arch_prctl, ARCH_SET_GS, teb) == 0; }

}  // namespace dlgraft::arch
