#include "link/listing.h"

namespace dlgraft::link {

void for_each_segment(const Object& object, FunctionRef<bool(const dlgraft_segment&)> visit) {
  for (const elf::Segment& segment : object.image.layout().segments()) {
    if (!visit({pointer_to(object.bias + segment.address), segment.memory_size, segment.is_readable(),
                segment.is_writable(), segment.is_executable()})) {
      return;
    }
  }
}

void for_each_export(const Object& object, FunctionRef<bool(const dlgraft_export&)> visit) {
  const elf::SymbolTable& symbols = object.image.symbols();
  for (const elf::Symbol& symbol : symbols.all()) {
    const std::string_view symbol_name = symbols.name_of(symbol);
    if (!elf::is_defined(symbol) || !elf::is_offered(symbol) || symbol_name.empty()) continue;
    const elf::Version* version = symbols.version_of(symbol);
    if (version != nullptr && version->name == symbol_name) continue;  // a linker's marker for the version itself
    const std::string version_name(version != nullptr ? version->name : "");
    const bool is_function = elf::type_of(symbol) == elf::stt_func || elf::type_of(symbol) == elf::stt_gnu_ifunc;
    if (!visit({symbol_name.data(), version != nullptr ? version_name.c_str() : nullptr, 0, is_function})) return;
  }
}

}  // namespace dlgraft::link
