// What MSVC's `throw` raises: a record whose parameters lead to the object, and to the types that can catch it.
#pragma once

#include "base/units.h"
#include "windows/exception_record.h"

namespace dlgraft::windows {

inline constexpr uint32_t msvc_exception_code = 0xe06d7363;
inline constexpr uint64_t msvc_magic = 0x19930520;

// The bits that ThrowInfo and a catch clause have in common: const, volatile and __unaligned.
inline constexpr uint32_t qualifier_bits = 7;

// A std::type_info has a virtual table and a cache before its decorated name.
inline constexpr uint64_t type_name_offset = 16;

// PMD: the way from an object to one of its bases.
struct BasePath {
  int32_t offset = 0;
  int32_t table_pointer = -1;  // where the object points at its table of virtual bases; negative for other bases
  int32_t table_entry = 0;

  uint64_t from(uint64_t object) const {
    if (table_pointer >= 0) {
      object += static_cast<uint64_t>(table_pointer);
      const Address entry = *pointer_to<Address>(Address(object)) + static_cast<uint64_t>(table_entry);
      object += static_cast<uint64_t>(*pointer_to<int32_t>(entry));
    }
    return object + static_cast<uint64_t>(offset);
  }
};

// In both, positions are RVAs.
struct CatchableType {
  static constexpr uint32_t scalar = 1;
  static constexpr uint32_t by_reference_only = 2;

  uint32_t flags;
  uint32_t type;
  BasePath path;
  uint32_t size;
  uint32_t copy_constructor;
};

struct ThrowInfo {
  uint32_t qualifiers;  // of what a thrown pointer points at
  uint32_t destructor;
  uint32_t unused;
  uint32_t catchable_types;  // a count, then that many RVAs
};

enum MsvcParameter : uint8_t { magic, thrown_object, throw_info, image_base, parameter_count };

inline bool is_msvc_record(const ExceptionRecord& record) {
  return record.is(msvc_exception_code, parameter_count) && record.parameters[magic] - msvc_magic <= 2;
}

}  // namespace dlgraft::windows
