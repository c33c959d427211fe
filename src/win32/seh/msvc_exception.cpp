#include "win32/seh/msvc_exception.h"

#include <array>

#include "win32/seh/dispatch.h"

#include "win32/thread.h"

namespace dlgraft::win32::seh {
namespace {

using enum windows::MsvcParameter;
using windows::is_msvc_record;

template <typename T>
T& object_at(uint64_t address) {
  return *pointer_to<T>(Address(address));
}

}  // namespace

bool is_same_type(const arch::Memory& one, uint64_t one_type, const arch::Memory& other, uint64_t other_type) {
  for (uint64_t at = type_name_offset;; ++at) {
    const auto letter = one.read<char>(one_type + at);
    if (!letter || letter != other.read<char>(other_type + at)) return false;
    if (*letter == 0) return true;
  }
}

bool is_bare_rethrow(const ExceptionRecord& record) {
  return is_msvc_record(record) && record.parameters[throw_info] == 0;
}

std::optional<MsvcException> MsvcException::of(const ExceptionRecord& record) {
  if (!is_msvc_record(record) || is_bare_rethrow(record)) return std::nullopt;
  const ImageMemory image(record.parameters[image_base]);
  const auto info = image.read<ThrowInfo>(record.parameters[throw_info] - image.base());
  if (!info) return std::nullopt;
  return MsvcException(record.parameters[thrown_object], image, *info);
}

std::optional<CatchableType> MsvcException::catchable_type(uint64_t index) const {
  if (index >= image_.read<uint32_t>(info_.catchable_types).value_or(0)) return std::nullopt;
  const auto rva = image_.read<uint32_t>(info_.catchable_types + 4 + index * 4);
  return rva ? image_.read<CatchableType>(*rva) : std::nullopt;
}

std::optional<CatchableType> MsvcException::as_type(const arch::Memory& memory, uint64_t type) const {
  for (uint64_t i = 0; const auto catchable = catchable_type(i); ++i) {
    if (is_same_type(image_, catchable->type, memory, type)) return catchable;
  }
  return std::nullopt;
}

void MsvcException::copy_to(uint64_t parameter, const CatchableType& type, bool by_reference) const {
  const bool is_scalar = (type.flags & CatchableType::scalar) != 0;
  const uint64_t source = is_scalar ? object_ : type.path.from(object_);
  const auto constructor = type.copy_constructor != 0 ? image_.code_at(type.copy_constructor) : std::nullopt;
  if (by_reference) {
    object_at<uint64_t>(parameter) = source;
  } else if (constructor) {
    // The last argument, for a class that has virtual bases, asks for them to be built too.
    call_dll(reinterpret_cast<void(WINAPI*)(uint64_t, uint64_t, int)>(constructor->value), parameter, source, 1);
  } else {
    std::memmove(&object_at<char>(parameter), &object_at<char>(source), type.size);
    if (is_scalar && type.size == sizeof(void*) && object_at<uint64_t>(parameter) != 0) {
      object_at<uint64_t>(parameter) = type.path.from(object_at<uint64_t>(parameter));
    }
  }
}

void MsvcException::destroy() const {
  if (const auto destructor = info_.destructor != 0 ? image_.code_at(info_.destructor) : std::nullopt) {
    call_dll(reinterpret_cast<void(WINAPI*)(uint64_t)>(destructor->value), object_);
  }
}

void throw_object(void* object, const ThrowInfo* info, uint64_t base) {
  const std::array<uint64_t, parameter_count> parameters = {msvc_magic, address_of(object).value,
                                                            address_of(info).value, base};
  raise_exception(msvc_exception_code, noncontinuable, parameter_count, parameters.data());
  raise_status(status::NONCONTINUABLE_EXCEPTION);
}

}  // namespace dlgraft::win32::seh
