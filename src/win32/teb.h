// The blocks that Windows code reads without a call. Only the fields that real code reads have names.
#pragma once

#include "win32/types.h"

namespace dlgraft::win32 {

// Pseudo-handles. The first three are STD_INPUT_HANDLE and its siblings, which Windows too takes for handles.
inline constexpr LONG_PTR standard_input_stand_in = -10, current_folder_stand_in = -13;

// Zig's library reads the handles. The paths, the command line and the environment are empty.
struct ProcessParameters {
  std::byte unnamed_0[0x20] = {};  // the C runtime reads the flags at 8, and none is set
  LONG_PTR standard_handles[3] = {standard_input_stand_in, standard_input_stand_in - 1, standard_input_stand_in - 2};
  std::byte unnamed_38[0x10] = {};
  LONG_PTR current_folder = current_folder_stand_in;
  std::byte unnamed_50[0x30] = {};
  const void* environment = unnamed_0;
};

struct Peb {
  std::byte unnamed_0[0x10];
  void* image_base;
  void* loader_data;
  ProcessParameters* process_parameters;
  void* subsystem_data;
  HANDLE process_heap;
  std::byte unnamed_38[0x7c8 - 0x38];
};

struct Teb {
  void* exception_list;
  void* stack_base;
  void* stack_limit;
  void* subsystem_tib;
  void* fiber_data;
  void* arbitrary_user_pointer;
  Teb* self;
  void* environment_pointer;
  uint64_t process_id;
  uint64_t thread_id;
  void* active_rpc_handle;
  void** static_tls;  // a block for each module with a TLS directory
  Peb* peb;
  DWORD last_error;
  std::byte unnamed_6c[0x1478 - 0x6c];
  void* deallocation_stack;
  void* tls_slots[64];
  std::byte unnamed_1680[0x1780 - 0x1680];
  void** tls_expansion_slots;
  std::byte unnamed_1788[0x1850 - 0x1788];
};

static_assert(offsetof(Peb, process_heap) == 0x30);
static_assert(offsetof(Teb, self) == 0x30 && offsetof(Teb, static_tls) == 0x58 && offsetof(Teb, last_error) == 0x68);
static_assert(offsetof(Teb, tls_slots) == 0x1480 && offsetof(Teb, tls_expansion_slots) == 0x1780);

}  // namespace dlgraft::win32
