// The DLLs that Windows has loaded, as libraries. Only a platform with has_system_dlls defines these, and all but
// the last need the loader's lock.
#pragma once

#include "link/pe/system_dlls.h"
#include "loader/transaction.h"

namespace dlgraft::loader::host_dlls {

// These give null where the DLL is dlgraft's to map.
// The program, or a part of Windows or of its C runtime, which Windows loads if need be.
Library* find_shared(std::string_view name);
// One that the host has already, by its file name or its path.
Library* find_loaded(std::string_view name);
// One in System32, which Windows loads if need be; or else what the namespace sees of the host's.
Result<Library*> find_in_place_of(const link::Source& source, const Namespace& space);

// Gives back to Windows those that nothing uses.
void release_unused() noexcept;

// Its HMODULE, with a count that FreeLibrary gives up.
void* counted_handle(const Library& dll);
inline link::SystemDlls::Family family_of(const link::Module& dll) {
  return link::SystemDlls::Family(static_cast<const Library&>(dll).start().value);
}

}  // namespace dlgraft::loader::host_dlls
