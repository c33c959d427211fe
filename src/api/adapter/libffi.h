// The part of libffi.so.8's binary interface that adapters use. dlgraft loads libffi at run time, so that only a host
// that makes an adapter needs it, and a cross build needs no headers for it.
#pragma once

#include "base/result.h"

namespace dlgraft::api::ffi {

enum class Code : uint16_t { none = 0, f32 = 2, f64 = 3, u8 = 5, s8, u16, s16, u32, s32, u64, s64, structure, pointer };

// ffi_type. Preparing an interface fills in a structure's size and alignment.
struct Type {
  size_t size = 0;
  uint16_t alignment = 0;
  Code code = Code::none;
  Type** members = nullptr;  // ends with null
};

// Room for an ffi_cif and for an ffi_closure, whose members only libffi reads. Each is under half as large.
struct alignas(16) Interface {
  std::byte opaque[128];
};
inline constexpr size_t closure_size = 128;

using Handler = void(Interface* interface, void* result, void** arguments, void* context);

// Those that return an int give zero for success.
struct Functions {
  int (*prep_cif)(Interface*, int abi, unsigned count, Type* result, Type** arguments);
  int (*prep_cif_var)(Interface*, int abi, unsigned fixed_count, unsigned count, Type* result, Type** arguments);
  void (*call)(Interface*, void* function, void* result, void** arguments);
  void* (*closure_alloc)(size_t size, void** code);
  int (*prep_closure_loc)(void* closure, Interface*, Handler*, void* context, void* code);
  void (*closure_free)(void* closure);
};

// Loads libffi at the first call that finds it, for good.
Result<const Functions*> load();

}  // namespace dlgraft::api::ffi
