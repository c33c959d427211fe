// Child processes. There are none: as the C standard allows, there is no command processor, and no program is found.
#include "win32/crt/exports.h"
#include "win32/crt/thread_state.h"

namespace dlgraft::win32::crt {
namespace {

intptr_t find_no_program() {
  constexpr DWORD child_process_blocked = 367;
  this_thread().system_error = child_process_blocked;
  return failed(Errno::no_entry, -1);
}

// `arguments` is the list of them, or the first.
template <typename Char>
intptr_t execute_program(const Char* path, const void* arguments) {
  return path == nullptr || path[0] == 0 || arguments == nullptr ? rejected(-1) : find_no_program();
}

template <typename Char>
intptr_t spawn_program(uint32_t mode, const Char* path, const void* arguments) {
  constexpr uint32_t last_mode = 4;  // _P_DETACH
  return mode > last_mode ? rejected(-1) : execute_program(path, arguments);
}

template <typename Char>
void* open_command(const Char* command, const Char* mode) {
  if (command == nullptr || mode == nullptr || (mode[0] != 'r' && mode[0] != 'w')) return rejected(nullptr);
  find_no_program();
  return nullptr;
}

}  // namespace

WIN32_EXPORT(crt, intptr_t, system, (const void* command)) {
  return command == nullptr ? failed(Errno::no_entry, 0) : find_no_program();
}
CRT_EXPORT(_wsystem, api_system);

#define PROGRAM_STARTERS(suffix)                                   \
  CRT_EXPORT_PAIR(_exec##suffix, _wexec##suffix, execute_program); \
  CRT_EXPORT_PAIR(_spawn##suffix, _wspawn##suffix, spawn_program)

PROGRAM_STARTERS(l);
PROGRAM_STARTERS(le);
PROGRAM_STARTERS(lp);
PROGRAM_STARTERS(lpe);
PROGRAM_STARTERS(v);
PROGRAM_STARTERS(ve);
PROGRAM_STARTERS(vp);
PROGRAM_STARTERS(vpe);

CRT_EXPORT_PAIR(_popen, _wpopen, open_command);
WIN32_EXPORT(crt, int, _pclose, (const void* stream)) {
  return stream == nullptr ? rejected(-1) : failed(Errno::bad_descriptor, -1);
}
WIN32_EXPORT(crt, intptr_t, _cwait, (int* status)) {
  if (status != nullptr) *status = -1;
  return failed(Errno::no_child, -1);
}

}  // namespace dlgraft::win32::crt
