#pragma once

#include <cstddef>
#include <span>

#include "win32/kernel32/handles.h"

namespace dlgraft::win32 {

class RandomProvider final : public ObjectOfKind<ObjectKind::random> {};

inline bool close_random_provider(HANDLE handle) { return object_of<RandomProvider>(handle) && close_handle(handle); }

// From the kernel's generator. False, with the last error set, if that is out of reach.
bool fill_with_random(std::span<std::byte> buffer);

}  // namespace dlgraft::win32
