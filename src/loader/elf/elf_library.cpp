#include "loader/elf/elf_library.h"

#include "arch/native.h"
#include "link/problems.h"
#include "loader/lock.h"

namespace dlgraft::loader {
namespace {

std::string_view name_for(const elf::Image& image, std::string_view path) {
  return image.dynamic().soname.empty() ? file_name_of(path) : image.dynamic().soname;
}

std::optional<void*> plain_value_of(const link::Object& object, const elf::Symbol& symbol) {
  const unsigned type = elf::type_of(symbol);
  if (type == STT_TLS || type == STT_GNU_IFUNC || elf::binding_of(symbol) == STB_GNU_UNIQUE) return std::nullopt;
  return pointer_to(object.address_of(symbol));
}

}  // namespace

ElfLibrary::ElfLibrary(elf::Image&& parsed, arch::Bias load_bias, std::string file_path, dlgraft_origin origin)
    : Library(DLGRAFT_FORMAT_ELF, origin, name_for(parsed, file_path),
              align_down(load_bias + parsed.layout().start(), os::page_size()),
              align_up(load_bias + parsed.layout().end(), os::page_size())),
      Object(std::move(parsed), load_bias, std::move(file_path)) {
  entry().object = this;
  entry().map.l_addr = bias.value;
  entry().map.l_name = path.data();
  entry().map.l_ld = const_cast<Elf64_Dyn*>(image.dynamic().entries.data());
}

void ElfLibrary::prepare_for_lookups() {
  if (has_group()) return;
  std::vector<Library*> order = closure();
  std::vector<const link::Object*> group;
  group.reserve(order.size());
  for (auto next = order.begin(); next != order.end(); ++next) {
    if (*next == nullptr) continue;
    for (Library* filtee : from(*next)->filtees()) {
      const auto later = std::find(next + 1, order.end(), filtee);
      if (later != order.end()) group.push_back(from(std::exchange(*later, nullptr)));
    }
    group.push_back(from(*next));
  }
  group_ = std::move(group);
  has_group_.store(true, std::memory_order_release);
}

std::optional<void*> ElfLibrary::find_symbol(const char* symbol, const char* version) {
  const NameQuery query(symbol, version);
  const link::Definition found = link::find_in(group_, *query);
  if (!found) return std::nullopt;
  if (const auto value = plain_value_of(*found.object, *found.symbol)) [[likely]] {
    if (version == nullptr) memo_.add(image.symbols(), (*query).name, *value);
    return value;
  }
  return of(*found.object).value_of(*found.symbol);
}

std::optional<void*> ElfLibrary::value_of(const elf::Symbol& symbol) {
  if (elf::binding_of(symbol) != STB_GNU_UNIQUE) return special_value_of(symbol);
  const LoaderLock lock;
  const link::Definition unique = unique_definition(symbol);
  if (space() != nullptr) add_use(of(*unique.object));
  return of(*unique.object).special_value_of(*unique.symbol);
}

std::optional<void*> ElfLibrary::special_value_of(const elf::Symbol& symbol) {
  const link::Binding binding = link::Binding::to({this, &symbol});
  if (binding.kind == link::Binding::Kind::tls) {
    if (!image.tls()) return std::nullopt;
    return pointer_to(dlgraft::address_of(tls().block_for_lookup()) + binding.value);
  }
  const Address address(binding.value);
  if (binding.kind != link::Binding::Kind::indirect) return pointer_to(address);
  if (!runs_code() || !image.layout().is_code(address - bias)) return std::nullopt;
  return pointer_to(arch::call_ifunc_resolver(address));
}

Error ElfLibrary::lookup_error(const char* symbol, const char* version) {
  const NameQuery query(symbol, version);
  const link::Definition found = link::find_in(group_, *query);
  if (!found) return link::symbol_not_found(*query, group_);
  if (!of(*found.object).runs_code() && elf::type_of(*found.symbol) == STT_GNU_IFUNC) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{found.object->path}, ": ", Untrusted{symbol},
                " is an IFUNC, so only running its code could tell its address");
  }
  return bad_image(Untrusted{found.object->path}, ": the symbol ", Untrusted{symbol}, " lies outside the image");
}

void ElfLibrary::for_each_segment(FunctionRef<bool(const dlgraft_segment&)> visit) const {
  for (const elf::Segment& segment : image.layout().segments()) {
    if (!visit({pointer_to(bias + segment.address), segment.memory_size, segment.is_readable(), segment.is_writable(),
                segment.is_executable()})) {
      return;
    }
  }
}

void ElfLibrary::for_each_export(FunctionRef<bool(const dlgraft_export&)> visit) const {
  const elf::SymbolTable& symbols = image.symbols();
  for (const elf::Symbol& symbol : symbols.all()) {
    const std::string_view symbol_name = symbols.name_of(symbol);
    if (!elf::is_defined(symbol) || !elf::is_offered(symbol) || symbol_name.empty()) continue;
    const elf::Version* version = symbols.version_of(symbol);
    if (version != nullptr && version->name == symbol_name) continue;  // a linker's marker for the version itself
    const std::string version_name(version != nullptr ? version->name : "");
    const bool is_function = elf::type_of(symbol) == STT_FUNC || elf::type_of(symbol) == STT_GNU_IFUNC;
    if (!visit({symbol_name.data(), version != nullptr ? version_name.c_str() : nullptr, 0, is_function})) return;
  }
}

}  // namespace dlgraft::loader
