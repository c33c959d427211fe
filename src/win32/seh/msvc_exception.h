// A C++ exception as MSVC throws it: the object, and a list of the types by which it can be caught.
#pragma once

#include "win32/seh/live_memory.h"
#include "win32/seh/records.h"
#include "win32/seh/thrown.h"

namespace dlgraft::win32::seh {

inline constexpr DWORD msvc_exception_code = 0xe06d7363;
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

  uint64_t from(uint64_t object) const;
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

// Whether two std::type_info, perhaps of different DLLs, stand for one type.
bool is_same_type(const arch::Memory& one, uint64_t one_type, const arch::Memory& other, uint64_t other_type);

// A `throw;` whose exception has yet to be filled in.
bool is_bare_rethrow(const ExceptionRecord& record);

class MsvcException {
 public:
  static std::optional<MsvcException> of(const ExceptionRecord& record);

  uint64_t object() const { return object_; }
  uint32_t qualifiers() const { return info_.qualifiers & qualifier_bits; }
  // `type` is a std::type_info in `memory`.
  std::optional<CatchableType> as_type(const arch::Memory& memory, uint64_t type) const;
  ThrownObject description() const;

  // Initialises the parameter of a catch clause.
  void copy_to(uint64_t parameter, const CatchableType& type, bool by_reference) const;
  void destroy() const;

 private:
  MsvcException(uint64_t object, const ImageMemory& image, const ThrowInfo& info)
      : object_(object), image_(image), info_(info) {}
  // The first is the object's own type. Nothing past the last.
  std::optional<CatchableType> catchable_type(uint64_t index) const;

  uint64_t object_;
  ImageMemory image_;
  ThrowInfo info_;
};

// _CxxThrowException, for a ThrowInfo whose RVAs count from `image_base`.
[[noreturn]] void throw_object(void* object, const ThrowInfo* info, uint64_t image_base);

}  // namespace dlgraft::win32::seh
