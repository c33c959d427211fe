// The dlopen family as compiled code sees it: the numbers and layouts of <dlfcn.h> and <link.h>. They belong to the
// images that call these functions, so they do not change with the host's C library.
#pragma once

#include <cstddef>

#include "elf/format.h"

namespace dlgraft::elf {

inline constexpr int rtld_lazy = 0x1, rtld_now = 0x2, rtld_noload = 0x4, rtld_deepbind = 0x8, rtld_global = 0x100,
                     rtld_nodelete = 0x1000;

inline bool is_rtld_default(const void* handle) { return handle == nullptr; }
inline bool is_rtld_next(const void* handle) { return reinterpret_cast<intptr_t>(handle) == -1; }

using Lmid = int64_t;
inline constexpr Lmid lm_id_base = 0, lm_id_newlm = -1;

// For dladdr1, and for dlinfo.
inline constexpr int rtld_dl_syment = 1, rtld_dl_linkmap = 2;
inline constexpr int rtld_di_lmid = 1, rtld_di_linkmap = 2, rtld_di_serinfo = 4, rtld_di_serinfosize = 5,
                     rtld_di_origin = 6, rtld_di_tls_modid = 9, rtld_di_tls_data = 10, rtld_di_phdr = 11;

// link_map, as far as it is public.
struct LinkMap {
  uint64_t l_addr;
  const char* l_name;
  const DynamicEntry* l_ld;
  LinkMap* l_next;
  LinkMap* l_prev;
};

// dl_phdr_info
struct PhdrInfo {
  uint64_t dlpi_addr;
  const char* dlpi_name;
  const ProgramHeader* dlpi_phdr;
  uint16_t dlpi_phnum;
  uint64_t dlpi_adds;
  uint64_t dlpi_subs;
  uint64_t dlpi_tls_modid;
  void* dlpi_tls_data;
};
using PhdrVisitor = int(PhdrInfo* info, size_t size, void* context);
using IteratePhdr = int(PhdrVisitor* visit, void* context);

// dl_find_object
struct FoundObject {
  uint64_t dlfo_flags;
  void* dlfo_map_start;
  void* dlfo_map_end;
  LinkMap* dlfo_link_map;
  const void* dlfo_eh_frame;
  uint64_t reserved[7];
};
using FindObject = int(void* address, FoundObject* result);

// Dl_info
struct AddressInfo {
  const char* dli_fname;
  void* dli_fbase;
  const char* dli_sname;
  void* dli_saddr;
};

// Dl_serinfo. Its SearchFolders follow it, and then their text.
struct SearchInfo {
  uint64_t dls_size;
  uint32_t dls_cnt;
};
struct SearchFolder {
  char* dls_name;
  uint32_t dls_flags;
};

// The argument of __tls_get_addr.
struct TlsIndex {
  uint64_t module;
  uint64_t offset;
};

}  // namespace dlgraft::elf
