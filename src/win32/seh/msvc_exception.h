// A C++ exception as MSVC throws it: the object, and a list of the types by which it can be caught.
#pragma once

#include "win32/seh/live_memory.h"
#include "win32/seh/records.h"
#include "windows/msvc_throw.h"

namespace dlgraft::win32::seh {

using windows::CatchableType, windows::ThrowInfo, windows::BasePath;
using windows::msvc_exception_code, windows::msvc_magic, windows::qualifier_bits, windows::type_name_offset;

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
