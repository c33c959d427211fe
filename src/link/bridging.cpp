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
  if (object.built_for != nullptr) object.crossing = bridge::crossing_between(*object.built_for, *object.system);
}

std::string_view name_in_host(std::string_view name, const Requester& requester, const platform::SystemProfile& host) {
  const bool is_foreign = requester.system != nullptr && requester.system != &host;
  return is_foreign && is_c_library(requester.system->role_of(name)) && host.role_of(name) == SystemRole::none
             ? host.libc
             : name;
}

bool stands_for_hosts_libc(const Object& object) {
  if (!is_foreign(object.crossing)) return false;
  const SystemRole own = object.built_for->role_of(object.image.dynamic().soname);
  return own == SystemRole::core || own == SystemRole::merged || is_c_library(object.role) ||
         platform::is_whole_libc(object.image);
}

std::string_view implied_dependency(const Object& importer) {
  return is_foreign(importer.crossing) && importer.built_for->is_one_file() ? importer.system->libm : "";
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
  if (query.version == nullptr && importer.crossing != Crossing::musl_on_glibc) return {};
  if (importer.crossing == Crossing::newer_glibc && !is_too_new(importer, query.version)) return {};
  const bridge::Entry entry = bridge::find(importer.crossing, query);
  const std::string_view name = bridge::describe(importer.crossing);
  if (entry.kind == bridge::Entry::Kind::unknown) return concat(name, " has no such function");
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
