// typeid, dynamic_cast and std::type_info for MSVC's ABI.
#include <cstdlib>

#include "os/thread.h"
#include "win32/export.h"
#include "win32/seh/rtti_tables.h"
#include "win32/seh/standard_exceptions.h"
#include "windows/type_names.h"

namespace dlgraft::win32::seh {
namespace {

// The most derived object around a pointer to a virtual table.
class CompleteObject {
 public:
  explicit CompleteObject(const uint64_t* table_pointer) : memory_(LiveMemory::with_module_at(*table_pointer)) {
    const uint64_t locator_address = memory_.read<uint64_t>(*table_pointer - 8).value_or(0);
    const auto locator = memory_.read<ObjectLocator>(locator_address);
    if (!locator || locator->signature != ObjectLocator::with_rvas) {
      throw_standard(StandardException::non_rtti_object, "Access violation - no RTTI data!");
    }
    locator_ = *locator;
    base_ = locator_address - locator->self;
    const Address pointer = address_of(table_pointer);
    address_ = pointer.value - locator->offset;
    if (locator->displacement_offset != 0) {
      address_ -= static_cast<uint64_t>(*pointer_to<int32_t>(pointer - locator->displacement_offset));
    }
  }

  uint64_t address() const { return address_; }
  uint64_t type() const { return base_ + locator_.type; }

  // Zero if the cast fails.
  uint64_t cast(uint64_t source, uint64_t source_type, uint64_t target_type) const {
    Unique below;   // a target of which the source is a public base
    Unique beside;  // any target
    bool beside_is_public = false;
    bool source_is_public = false;
    for (uint32_t i = 0; const auto entry = class_at(locator_.hierarchy, i); ++i) {
      if (is_instance(*entry, source_type, source)) source_is_public = source_is_public || is_public(*entry);
      if (!is_of_type(*entry, target_type)) continue;
      const uint64_t target = entry->path.from(address_);
      beside.add(target);
      beside_is_public = beside_is_public || is_public(*entry);
      if (has_public_base(*entry, i, source_type, source)) below.add(target);
    }
    if (below.value() != 0) return below.value();
    return source_is_public && beside_is_public ? beside.value() : 0;
  }

 private:
  // A virtual base is listed once for each way to it.
  class Unique {
   public:
    void add(uint64_t address) {
      ambiguous_ = ambiguous_ || (address_ != 0 && address_ != address);
      address_ = address;
    }
    uint64_t value() const { return ambiguous_ ? 0 : address_; }

   private:
    uint64_t address_ = 0;
    bool ambiguous_ = false;
  };

  std::optional<ClassEntry> class_at(uint32_t hierarchy_rva, uint64_t index) const {
    const auto hierarchy = memory_.read<Hierarchy>(base_ + hierarchy_rva);
    if (!hierarchy || index >= hierarchy->count) return std::nullopt;
    const auto rva = memory_.read<uint32_t>(base_ + hierarchy->classes + index * 4);
    return rva ? memory_.read<ClassEntry>(base_ + *rva) : std::nullopt;
  }

  static bool is_public(const ClassEntry& entry) { return (entry.flags & ClassEntry::not_public) == 0; }

  // `type` comes from the calling code, which has just used it.
  bool is_of_type(const ClassEntry& entry, uint64_t type) const {
    const char* name = pointer_to<char>(Address(type + type_name_offset));
    return base_ + entry.type == type ||
           is_same_type(memory_, base_ + entry.type,
                        arch::BytesAt(Bytes(name, std::strlen(name) + 1), type_name_offset), 0);
  }

  bool is_instance(const ClassEntry& entry, uint64_t type, uint64_t address) const {
    return entry.path.from(address_) == address && is_of_type(entry, type);
  }

  bool has_public_base(const ClassEntry& derived, uint64_t index, uint64_t type, uint64_t address) const {
    const bool has_own_list = (derived.flags & ClassEntry::has_hierarchy) != 0;
    for (uint64_t i = 0; i <= derived.base_count; ++i) {
      const auto base = class_at(locator_.hierarchy, index + i);
      if (!base) break;
      if (!is_instance(*base, type, address)) continue;
      // The complete object's list tells what is public in the complete object.
      const auto seen_from_derived = has_own_list ? class_at(derived.hierarchy, i) : base;
      if (seen_from_derived && is_public(*seen_from_derived)) return true;
    }
    return false;
  }

  LiveMemory memory_;
  ObjectLocator locator_{};
  uint64_t base_ = 0;
  uint64_t address_ = 0;
};

// __std_type_info_data: a std::type_info past its virtual table.
struct TypeData {
  std::atomic<const char*> readable_name;
  char decorated_name[2];

  // Past the dot.
  const char* name() const { return &decorated_name[0] + 1; }
};

// The readable names of one DLL's types, which it frees when it is unloaded. The text follows each node.
struct NameNode {
  NameNode* next;
};
constinit os::Mutex names_mutex;

}  // namespace

WIN32_EXPORT(crt, uint64_t, __RTtypeid, (const uint64_t* object)) {
  if (object == nullptr) throw_standard(StandardException::bad_typeid, "Attempted a typeid of nullptr pointer!");
  return CompleteObject(object).type();
}

WIN32_EXPORT(crt, uint64_t, __RTCastToVoid, (const uint64_t* object)) {
  return object != nullptr ? CompleteObject(object).address() : 0;
}

// `table_pointer` stands `offset` bytes into the source object.
WIN32_EXPORT(crt, uint64_t, __RTDynamicCast,
             (const uint64_t* table_pointer, LONG offset, uint64_t source_type, uint64_t target_type,
              BOOL is_reference)) {
  if (table_pointer == nullptr) return 0;
  const uint64_t source = address_of(table_pointer).value - static_cast<uint64_t>(offset);
  const uint64_t target = CompleteObject(table_pointer).cast(source, source_type, target_type);
  if (target == 0 && is_reference != 0) throw_standard(StandardException::bad_cast, "Bad dynamic_cast!");
  return target;
}

WIN32_EXPORT(crt, int, __std_type_info_compare, (const TypeData* one, const TypeData* other)) {
  return one == other ? 0 : std::strcmp(one->name(), other->name());
}

// FNV-1a.
WIN32_EXPORT(crt, size_t, __std_type_info_hash, (const TypeData* type)) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : std::string_view(type->name())) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
  return hash ^ (hash >> 32);
}

WIN32_EXPORT(crt, const char*, __std_type_info_name, (TypeData * type, NameNode** names)) {
  if (const char* known = type->readable_name) return known;
  const std::string name = windows::readable_type_name(type->decorated_name, windows::TypeStyle::msvc);
  const os::Locked locked(names_mutex);
  if (type->readable_name == nullptr) {
    auto* node = static_cast<NameNode*>(std::malloc(sizeof(NameNode) + name.size() + 1));
    if (node == nullptr) return nullptr;
    node->next = std::exchange(*names, node);
    type->readable_name = static_cast<char*>(std::memcpy(node + 1, name.c_str(), name.size() + 1));
  }
  return type->readable_name;
}

WIN32_EXPORT(crt, void, __std_type_info_destroy_list, (NameNode * *names)) {
  const os::Locked locked(names_mutex);
  while (*names != nullptr) std::free(std::exchange(*names, (*names)->next));
}

}  // namespace dlgraft::win32::seh
