#include "loader/elf/elf_library.h"

#include "arch/native.h"
#include "link/problems.h"
#include "loader/elf/host_library.h"
#include "loader/elf/mapped_library.h"
#include "loader/namespace.h"

namespace dlgraft::loader {

ElfLibrary::ElfLibrary(std::string_view file_path, dlgraft_origin origin)
    : Library(link::Format::elf, origin, file_path), Object(static_cast<Module&>(*this)) {
  object_ = this;
}

void ElfLibrary::settle(arch::Bias load_bias, std::string_view soname) {
  const size_t page = os::page_size();
  Library::settle(soname.empty() ? image.dynamic().soname : soname,
                  align_down(load_bias + image.layout().start(), page),
                  align_up(load_bias + image.layout().end(), page));
  Object::settle(load_bias, platform::native_profile());
  entry_.map = {bias.value, path().c_str(), image.dynamic().entries.data(), nullptr, nullptr};
  entry_.owner = static_cast<Library*>(this);
  entry_.object = this;
  range_.elf = &entry_;
}

link::Objects ElfLibrary::find_group() {
  if (group_.empty()) group_ = link::group_of(*this);
  return group_;
}

void ElfLibrary::prepare_for_lookups() {
  if (has_group()) return;
  find_group();
  has_group_.store(true, std::memory_order_release);
  for (const link::Object* member : group_) {
    if (!member->module.is_host()) MappedLibrary::of(*member).note_group_of(*this);
  }
}

bool ElfLibrary::promote(Namespace& space, bool run_code) {
  prepare_for_lookups();
  GlobalTables& tables = GlobalTables::of(space.registry(run_code));
  for (const link::Object* object : group_) {
    ElfLibrary& member = of(*object);
    if (member.is_host() && space.sees_host() && HostLibrary::from(&member)->is_initial()) continue;
    if (!member.is_in(&space)) {
      // Nothing would take a library of another namespace out of this one's scope again, so it stays loaded.
      member.keep();
      tables.promote(member, nullptr);
    } else if (member.is_registered()) {
      MappedLibrary::of(member).promote_in(tables);
    }
  }
  return true;
}

[[gnu::flatten]] std::optional<void*> ElfLibrary::find_symbol(const char* symbol, const char* version) {
  const elf::NameQuery query(symbol, version);
  const link::Definition found = link::find_in(group_, *query);
  if (!found) return std::nullopt;
  if (elf::is_plain_definition(*found.symbol))
    return pointer_to(found.object->bias + LinkAddress(found.symbol->st_value));
  return of(*found.object).value_of(*found.symbol);
}

[[gnu::noinline]] std::optional<void*> ElfLibrary::value_of(const elf::Symbol& symbol) {
  if (elf::binding_of(symbol) != elf::stb_gnu_unique) return special_value_of(symbol);
  const runtime::ReadSection reading;
  const link::Definition unique = unique_definition(symbol);
  return claim(of(*unique.object)) ? of(*unique.object).special_value_of(*unique.symbol) : special_value_of(symbol);
}

std::optional<void*> ElfLibrary::special_value_of(const elf::Symbol& symbol) {
  const link::Binding binding = link::Binding::to({this, &symbol});
  if (binding.kind == link::Binding::Kind::tls) {
    if (!image.tls()) return std::nullopt;
    return pointer_to(dlgraft::address_of(tls_block()) + binding.value);
  }
  const Address address(binding.value);
  if (binding.kind != link::Binding::Kind::indirect) return pointer_to(address);
  if (!runs_code() || !is_code(address)) return std::nullopt;
  return pointer_to(arch::call_ifunc_resolver(address));
}

Error ElfLibrary::lookup_error(const char* symbol, const char* version) {
  const elf::NameQuery query(symbol, version);
  const link::Definition found = link::find_in(group_, *query);
  if (!found) return link::symbol_not_found(*query, group_);
  if (!of(*found.object).runs_code() && elf::type_of(*found.symbol) == elf::stt_gnu_ifunc) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{found.object->path()}, ": ", Untrusted{symbol},
                " is an IFUNC, so only running its code could tell its address");
  }
  return bad_image(Untrusted{found.object->path()}, ": the symbol ", Untrusted{symbol}, " lies outside the image");
}

}  // namespace dlgraft::loader
