#include "base/cxx_abi.h"

#include <cstdint>
#include <span>
#include <string_view>

namespace dlgraft {
namespace {

// A type_info, and what follows it in that of a class with bases.
struct TypeRecord {
  struct Base {
    const TypeRecord* type;
    int64_t offset_and_flags;
  };

  const TypeRecord* const* vtable;
  const char* name;
  union {
    const TypeRecord* only_base;
    struct {
      uint32_t flags;
      uint32_t count;
    } bases;
  };
  Base first_base;
};

// By names, as each copy of a runtime has type_infos of its own.
const std::exception* as_std_exception(const TypeRecord& type, const std::byte* object) {
  if (type.name == std::string_view("St9exception")) return reinterpret_cast<const std::exception*>(object);
  const std::string_view kind = type.vtable[-1]->name;
  if (kind == "N10__cxxabiv120__si_class_type_infoE") return as_std_exception(*type.only_base, object);
  if (kind != "N10__cxxabiv121__vmi_class_type_infoE") return nullptr;
  for (const auto& [base, word] : std::span(&type.first_base, type.bases.count)) {
    const bool is_virtual = (word & 1) != 0;
    if (const auto* found = is_virtual ? nullptr : as_std_exception(*base, object + (word >> 8))) return found;
  }
  return nullptr;
}

}  // namespace

const std::exception* caught_std_exception() {
  // A runtime's header ends in the unwinder's, which starts with the exception's class. The thrown object follows.
#ifdef __GLIBCXX__
  constexpr size_t own_header_size = 112;
#else
  constexpr size_t own_header_size = 128;
#endif
  constexpr size_t unwind_header_size = 32;
  constexpr size_t type_before_object = 112;
  constexpr uint64_t gnu_class = 0x474e'5543'432b'2b00, llvm_class = 0x434c'4e47'432b'2b00;
  const std::byte* const object = static_cast<const std::byte*>(own_exception_globals()->caught) + own_header_size;
  const uint64_t exception_class = *reinterpret_cast<const uint64_t*>(object - unwind_header_size);
  if (exception_class != gnu_class && exception_class != llvm_class) return nullptr;
  return as_std_exception(**reinterpret_cast<const TypeRecord* const*>(object - type_before_object), object);
}

}  // namespace dlgraft
