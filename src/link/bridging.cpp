#include "link/bridging.h"

#include "base/function_ref.h"

namespace dlgraft::link {
namespace {

using bridge::Crossing;

const platform::SystemProfile* c_library_of(const Object& object) {
  // The usual case, without reading the versions.
  for (const elf::Dependency& dependency : object.image.dynamic().dependencies) {
    if (platform::system_named_by(dependency.name) == object.system) return object.system;
  }
  return platform::system_of(object.image);
}

bool any_import(const Object& object, FunctionRef<bool(const elf::Symbol&, const elf::SymbolQuery&)> matches) {
  const elf::SymbolTable& symbols = object.image.symbols();
  return std::ranges::any_of(symbols.imports(), [&](const elf::Symbol& symbol) {
    return !elf::is_defined(symbol) && matches(symbol, symbols.query_for(symbol, elf::LookupPurpose::call));
  });
}

// Whether the import is from a part of the C library that has not got its version.
bool is_too_new(const Object& importer, const elf::Version* version) {
  const Object* const provider = version != nullptr ? importer.needed_as(version->file) : nullptr;
  return provider != nullptr && is_c_library(provider->role) && !provider->image.symbols().defines_version(*version);
}

}  // namespace

void choose_crossing(Object& object, const Requester* importer) {
  object.built_for = c_library_of(object);
  if (object.built_for == nullptr && importer != nullptr) object.built_for = importer->system;
  if (object.built_for == nullptr) return;
  object.crossing = bridge::crossing_between(*object.built_for, *object.system);
  // To musl, a library such as libutil.so is itself.
  if (object.role == SystemRole::merged && object.built_for->role_of(object.image.dynamic().soname) == SystemRole::none)
    object.role = SystemRole::none;
}

std::string_view name_in_host(std::string_view name, const Requester& requester, const platform::SystemProfile& host) {
  return requester.is_foreign_to(host) && is_c_library(requester.system->role_of(name)) &&
                 host.role_of(name) == SystemRole::none
             ? host.libc
             : name;
}

bool is_namesake_of_libc(std::string_view name, const Requester* requester, const platform::SystemProfile& host) {
  return requester != nullptr && requester->is_foreign_to(host) && host.is_one_file() &&
         host.role_of(name) == SystemRole::merged && requester->system->role_of(name) == SystemRole::none;
}

bool stands_for_hosts_libc(const Object& object) {
  if (!is_foreign(object.crossing)) return false;
  const SystemRole own = object.built_for->role_of(object.image.dynamic().soname);
  return own == SystemRole::core || own == SystemRole::merged || is_c_library(object.role) ||
         platform::is_whole_libc(object.image);
}

std::string_view name_to_open_in_host(std::string_view name, const Requester& requester,
                                      const platform::SystemProfile& host) {
  const std::string_view own = name_in_host(name, requester, host);
  return own.data() != name.data() && requester.system->is_one_file() ? host.libm : own;
}

std::array<std::string_view, 2> implied_dependencies(const Object& importer) {
  if (!is_foreign(importer.crossing) || !importer.built_for->is_one_file()) return {};
  const auto parses_answers = [](const elf::Symbol&, const elf::SymbolQuery& query) {
    return query.name.starts_with("ns_");
  };
  return {importer.system->libm, any_import(importer, parses_answers) ? importer.system->libresolv : ""};
}

bool is_of_cxx_runtime(std::string_view symbol) {
  if (!symbol.starts_with("_Z"))
    return symbol.starts_with("__cxa_") || symbol.starts_with("__gxx_") || symbol == "__once_proxy";
  // A vtable, a type's description or a guard has two letters before the name, and a thunk its offsets.
  symbol.remove_prefix(2);
  const bool is_thunk = symbol.starts_with("Th") || symbol.starts_with("Tv");
  if (symbol.starts_with('T') || symbol.starts_with('G'))
    symbol.remove_prefix(std::min(is_thunk ? symbol.find('N') : 2, symbol.size()));
  symbol.remove_prefix(std::min(symbol.find_first_not_of("ZNKVROP"), symbol.size()));
  return symbol.starts_with('S') || symbol.starts_with("9__gnu_cxx") || symbol.starts_with("10__cxxabiv1");
}

bool has_other_cxx_runtime(const Object& object, const Object& importer, std::string_view symbol) {
  return is_foreign(object.crossing) != is_foreign(importer.crossing) && !is_c_library(object.role) &&
         (object.role == SystemRole::cxx_runtime || is_of_cxx_runtime(symbol));
}

bool may_be_from_libc(const Object& importer, const elf::Version* version) {
  // dlvsym names no file.
  return version == nullptr || version->is_exact || is_c_library(importer.built_for->role_of(version->file));
}

bool must_stay_loaded(const Object& object) {
  constexpr char registrars[][20] = {"__cxa_atexit",       "atexit",    "at_quick_exit", "pthread_atfork",
                                     "pthread_key_create", "tss_create"};
  return object.crossing == Crossing::musl_on_glibc &&
         any_import(object, [&](const elf::Symbol&, const elf::SymbolQuery& query) {
           return std::ranges::find(registrars, query.name) != std::end(registrars);
         });
}

std::string why_not_bridged(const Object& importer, const elf::SymbolQuery& query) {
  if (importer.crossing == Crossing::none || !may_be_from_libc(importer, query.version)) return {};
  if (importer.crossing == Crossing::newer_glibc && !is_too_new(importer, query.version)) return {};
  const bridge::Entry entry = bridge::find(importer.crossing, query);
  const std::string_view name = bridge::describe(importer.crossing);
  if (entry.kind == bridge::Entry::Kind::unknown)
    return query.version != nullptr ? concat(name, " has no such function") : "";
  if (entry.kind == bridge::Entry::Kind::left_out) return concat(name, " leaves it out: ", entry.text);
  return concat(name, " takes ", entry.text, " from the host's C library, which lacks it");
}

std::string advice_to_bridge(const Object& importer) {
  const platform::SystemProfile* const built_for = platform::system_of(importer.image);
  if (importer.crossing != Crossing::none || built_for == nullptr) return {};
  const Crossing crossing = bridge::crossing_between(*built_for, *importer.system);
  const bool lacks_something = any_import(importer, [&](const elf::Symbol& symbol, const elf::SymbolQuery& query) {
    if (elf::binding_of(symbol) == elf::stb_weak) return false;
    const bridge::Entry::Kind kind = bridge::find(crossing, query).kind;
    if (is_foreign(crossing)) return query.version == nullptr && kind == bridge::Entry::Kind::left_out;
    return is_too_new(importer, query.version) && kind != bridge::Entry::Kind::own &&
           kind != bridge::Entry::Kind::hosts;
  });
  const auto is_accepted = [](const elf::Version& version) { return bridge::accepts_version(version.name); };
  if (crossing == Crossing::none || lacks_something ||
      !std::ranges::all_of(importer.image.symbols().needed_versions(), is_accepted))
    return {};
  return concat("With dlgraft_options_set_bridge or --bridge, it goes through ", bridge::describe(crossing));
}

}  // namespace dlgraft::link
