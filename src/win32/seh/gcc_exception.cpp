#include "win32/seh/gcc_exception.h"

#include "base/demangle.h"
#include "win32/module_loader.h"
#include "win32/seh/live_memory.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {

// _Unwind_Exception. The thrown object follows it, and the C++ library's own header comes before it.
struct GccException::Header {
  uint64_t language;
  void(WINAPI* release)(int reason, Header*);
  uint64_t stop_function;
  uint64_t target_frame;
  uint64_t target_pc;
  uint64_t unused[3];
};

namespace {

constexpr DWORD throw_code = 0x20474343;
constexpr uint64_t gnu_cxx = 0x474e5543432b2b00;
constexpr uint64_t gnu_cxx_rethrown = gnu_cxx + 1;  // by std::rethrow_exception
// Before the Header: where the type is kept, or the object for an exception that is rethrown.
constexpr uint64_t library_header_size = 80;

// An Itanium std::type_info, at an address that may be wrong.
class TypeInfo {
 public:
  TypeInfo(const LiveMemory& memory, uint64_t address) : memory_(memory), address_(address) {}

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

  const LiveMemory& memory_;
  uint64_t address_;
};

std::string demangled_type(const std::string& name) {
  constexpr std::string_view prefix = "typeinfo name for ";
  const std::string text = demangle("_ZTS" + name);
  return text.starts_with(prefix) ? text.substr(prefix.size()) : name;
}

void* export_of(const ModuleView& module, const char* name) {
  const ScopeExit keep_last_error([code = last_error()] { set_last_error(code); });
  return loader().symbol(module.handle(), pe::SymbolName{name});
}

}  // namespace

std::optional<GccException> GccException::of(const ExceptionRecord& record) {
  if (!record.is(throw_code, 1) || !LiveMemory().read<Header>(record.parameters[0])) return std::nullopt;
  return GccException(pointer_to<Header>(Address(record.parameters[0])));
}

std::optional<ThrownObject> GccException::object() const {
  if (header_->language != gnu_cxx && header_->language != gnu_cxx_rethrown) return std::nullopt;
  const LiveMemory memory;
  const auto first_field = [&](uint64_t object) {
    return memory.read<uint64_t>(object - sizeof(Header) - library_header_size).value_or(0);
  };
  uint64_t object = address_of(header_ + 1).value;
  if (header_->language == gnu_cxx_rethrown) object = first_field(object);
  const TypeInfo type(memory, first_field(object));
  int budget = 200;
  return ThrownObject{demangled_type(type.name()), type.standard_base(object, budget), 2};
}

void GccException::set_target(const UnwindTarget& target) const {
  header_->target_frame = target.frame;
  header_->target_pc = target.pc;
}

void GccException::destroy() const {
  constexpr int caught_by_another_language = 1;
  const auto library = module_at(reinterpret_cast<uintptr_t>(header_->release));
  if (!library) return;
  // As a catch block would, so that std::uncaught_exceptions() stays right.
  void* begin_catch = export_of(*library, "__cxa_begin_catch");
  void* end_catch = export_of(*library, "__cxa_end_catch");
  if (begin_catch != nullptr && end_catch != nullptr) {
    call_dll(reinterpret_cast<void*(WINAPI*)(Header*)>(begin_catch), header_);
    call_dll(reinterpret_cast<void(WINAPI*)()>(end_catch));
  } else {
    call_dll(header_->release, caught_by_another_language, header_);
  }
}

}  // namespace dlgraft::win32::seh
