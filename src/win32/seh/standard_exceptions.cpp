#include "win32/seh/standard_exceptions.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/lifetime.h"
#include "win32/export.h"
#include "win32/seh/host_frames.h"
#include "win32/seh/rtti_tables.h"

namespace dlgraft::win32::seh {
namespace {

// Each of the classes is laid out as std::exception is. Its message is never owned.
struct Object {
  const void* virtual_table;
  const char* message;
  bool owns_message;
};

const char* what(const Object* object) { return object->message; }

void* destroy(Object* object, unsigned flags) {
  const Address address = address_of(object);
  if ((flags & 1) != 0) std::free(object);  // by delete
  return pointer_to(address);
}

// All that a compiler would emit for one class. RVAs count from the start of dlgraft's own file.
struct ClassTables : Pinned {
  static constexpr size_t deepest = 3;

  void describe(std::string_view name, const ClassTables* base) {
    name.copy(type.name, sizeof type.name - 1);
    const uint32_t depth = base != nullptr ? base->hierarchy.count + 1 : 1;
    entry = {rva_of(&type), depth - 1, {}, ClassEntry::has_hierarchy, rva_of(&hierarchy)};
    hierarchy = {0, 0, depth, rva_of(entries.data())};
    locator = {ObjectLocator::with_rvas, 0, 0, rva_of(&type), rva_of(&hierarchy), rva_of(&locator)};
    virtual_table = {&locator, reinterpret_cast<const void*>(callable_from_dll<destroy>()),
                     reinterpret_cast<const void*>(callable_from_dll<what>())};
    catchable = {0, rva_of(&type), {}, sizeof(Object), 0};
    throw_info = {0, 0, 0, rva_of(catchables.data())};
    entries = {rva_of(&entry)};
    catchables = {depth, rva_of(&catchable)};
    if (base != nullptr) {
      std::copy_n(base->entries.begin(), depth - 1, entries.begin() + 1);
      std::copy_n(base->catchables.begin() + 1, depth - 1, catchables.begin() + 2);
    }
  }

  static uint32_t rva_of(const void* pointer) { return static_cast<uint32_t>(address_of(pointer) - runtime_base()); }

  struct {
    const void* virtual_table;
    const char* readable_name;
    char name[32];
  } type{};
  ClassEntry entry{};
  std::array<uint32_t, deepest> entries{};
  Hierarchy hierarchy{};
  ObjectLocator locator{};
  std::array<const void*, 3> virtual_table{};
  CatchableType catchable{};
  std::array<uint32_t, 1 + deepest> catchables{};
  ThrowInfo throw_info{};
};

class StandardClasses {
 public:
  StandardClasses() {
    using enum StandardException;
    add(exception, ".?AVexception@std@@", "class std::exception", nullptr);
    add(bad_alloc, ".?AVbad_alloc@std@@", "class std::bad_alloc", &of(exception));
    add(bad_cast, ".?AVbad_cast@std@@", "class std::bad_cast", &of(exception));
    add(bad_typeid, ".?AVbad_typeid@std@@", "class std::bad_typeid", &of(exception));
    add(non_rtti_object, ".?AV__non_rtti_object@std@@", "class std::__non_rtti_object", &of(bad_typeid));
  }

  ClassTables& of(StandardException kind) { return classes_[static_cast<size_t>(kind)]; }

 private:
  // The readable name is filled in, or it would go with the first DLL that asks for it.
  void add(StandardException kind, std::string_view name, const char* readable_name, const ClassTables* base) {
    of(kind).describe(name, base);
    of(kind).type.readable_name = readable_name;
  }

  std::array<ClassTables, 5> classes_;
};

}  // namespace

void throw_standard(StandardException kind, const char* message) {
  static Immortal<StandardClasses> classes;
  const ClassTables& tables = classes->of(kind);
  Object object{&tables.virtual_table[1], message, false};
  throw_object(&object, &tables.throw_info, runtime_base().value);
}

}  // namespace dlgraft::win32::seh
