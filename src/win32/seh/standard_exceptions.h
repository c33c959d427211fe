// The C++ exceptions that the runtime itself throws at a DLL.
#pragma once

#include <cstdint>

namespace dlgraft::win32::seh {

enum class StandardException : uint8_t { exception, bad_alloc, bad_cast, bad_typeid, non_rtti_object };

// `message` must last.
[[noreturn]] void throw_standard(StandardException kind, const char* message);

}  // namespace dlgraft::win32::seh
