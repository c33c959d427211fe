#include "windows/describe_exception.h"

#include "base/demangle.h"
#include "base/text.h"
#include "windows/gcc_throw.h"
#include "windows/msvc_throw.h"
#include "windows/status.h"
#include "windows/type_names.h"

namespace dlgraft::windows {
namespace {

#define DLGRAFT_CODE_VALUE(name, value) value,
#define DLGRAFT_CODE_NAME(name, value) #name " "
constexpr uint32_t known_codes[] = {DLGRAFT_EXCEPTION_CODES(DLGRAFT_CODE_VALUE)};
constexpr char known_names[] = DLGRAFT_EXCEPTION_CODES(DLGRAFT_CODE_NAME);

// What the linker's helper for delay imports raises.
constexpr uint32_t delayed_dll_missing = 0xc06d007e;
constexpr uint32_t delayed_function_missing = 0xc06d007f;

// DelayLoadInfo.
struct DelayedImport {
  uint64_t unused[3];
  uint64_t dll;
  int32_t by_name;
  uint64_t name_or_ordinal;
};

std::string name_of(uint32_t code) {
  std::string_view names = known_names;
  for (const uint32_t known : known_codes) {
    std::string name(take_field(names, " "));
    if (known != code) continue;
    for (char& letter : name) letter = letter == '_' ? ' ' : static_cast<char>(letter - 'A' + 'a');
    return name;
  }
  return "";
}

std::string details_of(const ExceptionRecord& record, const Memory& memory) {
  const uint64_t first = record.parameters[0];
  if (record.is(delayed_dll_missing, 1) || record.is(delayed_function_missing, 1)) {
    const DelayedImport import = memory.read<DelayedImport>(first).value_or(DelayedImport{});
    const std::string function = import.by_name != 0 ? memory.text_at(import.name_or_ordinal)
                                                     : concat("#", static_cast<uint32_t>(import.name_or_ordinal));
    return concat("the delay import ", Untrusted{memory.text_at(import.dll)}, "!", Untrusted{function},
                  " failed: no such ", record.code == delayed_dll_missing ? "DLL" : "function");
  }
  std::string text = name_of(record.code);
  if (record.is(status::ACCESS_VIOLATION, 2) || record.is(status::IN_PAGE_ERROR, 2)) {
    const char* access = first == status::writing     ? " writing "
                         : first == status::executing ? " executing "
                                                      : " reading ";
    append(text, access, Hex{record.parameters[1]});
  }
  if (record.is(status::STACK_BUFFER_OVERRUN, 1)) text = concat("__fastfail with code ", first);
  return text;
}

// What a report can say of a C++ exception. The text comes from a DLL.
struct ThrownObject {
  std::string type;
  Address standard_base = {};  // its std::exception, if it has one
  size_t what_slot = 0;        // in that base's virtual table
};

std::optional<ThrownObject> msvc_object_of(const ExceptionRecord& record, const Memory& memory) {
  constexpr uint32_t most_types = 1024;
  const auto info = is_msvc_record(record) ? memory.read<ThrowInfo>(record.parameters[throw_info]) : std::nullopt;
  if (!info) return std::nullopt;
  const uint64_t base = record.parameters[image_base];
  const uint64_t object = record.parameters[thrown_object];
  const auto list = [&](uint64_t index) {
    return memory.read<uint32_t>(base + info->catchable_types + 4 * index).value_or(0);
  };
  ThrownObject described{"?", {}, 1};
  // The first is the object's own type.
  for (uint32_t number = 1; number <= std::min(list(0), most_types); ++number) {
    const auto type = memory.read<CatchableType>(base + list(number));
    if (!type) break;
    const std::string name = memory.text_at(base + type->type + type_name_offset);
    if (number == 1) described.type = readable_type_name(name, TypeStyle::brief);
    if (name != ".?AVexception@std@@" || !memory.read<uint64_t>(object)) continue;
    described.standard_base = Address(type->path.from(object));
    break;
  }
  return described;
}

// An Itanium std::type_info, at an address that may be wrong.
class TypeInfo {
 public:
  TypeInfo(const Memory& memory, uint64_t address) : memory_(memory), address_(address) {}

  std::string name() const {
    const std::string text = memory_.text_at(word(address_ + 8));
    return text.starts_with('*') ? text.substr(1) : text;
  }

  // The std::exception within `object`, which is of this type.
  Address standard_base(uint64_t object, int& budget) const {
    if (--budget < 0) return {};
    if (name() == "St9exception") return Address(object);
    const std::string kind = TypeInfo(memory_, word(word(address_) - 8)).name();
    if (kind.ends_with("si_class_type_infoE"))
      return TypeInfo(memory_, word(address_ + 16)).standard_base(object, budget);
    const uint64_t count = kind.ends_with("vmi_class_type_infoE") ? word(address_ + 16) >> 32 : 0;
    for (uint64_t i = 0; i < count && budget > 0; ++i) {
      const uint64_t offset_and_flags = word(address_ + 32 + i * 16);
      auto offset = static_cast<uint64_t>(static_cast<int64_t>(offset_and_flags) >> 8);
      if ((offset_and_flags & 1) != 0) offset = word(word(object) + offset);  // a virtual base
      const Address found = TypeInfo(memory_, word(address_ + 24 + i * 16)).standard_base(object + offset, budget);
      if (found != Address()) return found;
    }
    return {};
  }

 private:
  uint64_t word(uint64_t address) const { return memory_.read<uint64_t>(address).value_or(0); }

  const Memory& memory_;
  uint64_t address_;
};

std::string demangled_type(const std::string& name) {
  constexpr std::string_view prefix = "typeinfo name for ";
  const std::string text = demangle("_ZTS" + name);
  return text.starts_with(prefix) ? text.substr(prefix.size()) : name;
}

std::optional<ThrownObject> gcc_object_of(const ExceptionRecord& record, const Memory& memory) {
  constexpr uint64_t gnu_cxx = 0x474e5543432b2b00;
  constexpr uint64_t gnu_cxx_rethrown = gnu_cxx + 1;  // by std::rethrow_exception
  // It starts with the type, or with the object for an exception that is rethrown.
  constexpr uint64_t library_header_size = 80;
  const GccUnwindHeader* const header = GccUnwindHeader::of(record, memory);
  if (header == nullptr || (header->language != gnu_cxx && header->language != gnu_cxx_rethrown)) return std::nullopt;
  const auto first_field = [&](uint64_t object) {
    return memory.read<uint64_t>(object - sizeof *header - library_header_size).value_or(0);
  };
  uint64_t object = address_of(header + 1).value;
  if (header->language == gnu_cxx_rethrown) object = first_field(object);
  const TypeInfo type(memory, first_field(object));
  int budget = 200;
  return ThrownObject{demangled_type(type.name()), type.standard_base(object, budget), 2};
}

}  // namespace

std::string describe_exception(const ExceptionRecord& record, const Memory& memory, CallWhat call_what) {
  auto object = msvc_object_of(record, memory);
  if (!object) object = gcc_object_of(record, memory);
  if (!object) {
    const std::string details = details_of(record, memory);
    return concat("exception ", Hex{record.code}, details.empty() ? "" : concat(" (", details, ")"));
  }
  const uint64_t table = memory.read<uint64_t>(object->standard_base.value).value_or(0);
  const auto what = memory.read<uint64_t>(table + object->what_slot * sizeof(uint64_t));
  const std::string message = what ? memory.text_at(call_what(*what, object->standard_base.value)) : "";
  return concat("C++ exception of type ", Untrusted{object->type}, message.empty() ? "" : ": ", Untrusted{message});
}

}  // namespace dlgraft::windows
