// Where the bridge comes into a load: which images cross it, what their dependencies' names mean, and what is said of
// the imports that it lacks.
#pragma once

#include <array>

#include "link/scope.h"

namespace dlgraft::link {

inline bool may_bridge(const platform::SystemProfile& host, bool is_asked) { return is_asked || host.bridges_unasked; }

// Sets Object::built_for and Object::crossing, where may_bridge(). An image that names no C library is taken for one
// of its importer's.
void choose_crossing(Object& object, const Requester* importer);

// The host's libc for a part of the requester's C library, where that is of another kind. Any other name stays.
std::string_view name_in_host(std::string_view name, const Requester& requester, const platform::SystemProfile& host);
// The same for dlopen, whose handle must also lead to the functions of libm.
std::string_view name_to_open_in_host(std::string_view name, const Requester& requester,
                                      const platform::SystemProfile& host);
// Whether the host would take the name for a part of its C library, where to the requester it is any library's.
bool is_namesake_of_libc(std::string_view name, const Requester* requester, const platform::SystemProfile& host);
// Whether the object is a part of such a C library itself.
bool stands_for_hosts_libc(const Object& object);
// The host's libraries that have the rest of what the importer expects of its libc. Some of the names may be empty.
std::array<std::string_view, 2> implied_dependencies(const Object& importer);

// A C++ runtime has its C library's types in its interface, and so serves only code for the same one.
inline bool is_other_cxx_runtime(const Object& object, const platform::SystemProfile& system) {
  return object.role == SystemRole::cxx_runtime && (object.built_for ? object.built_for : object.system) != &system;
}

// Whether the name is one of the C++ runtime's, which programs and libraries have copies of: std::cout, or a
// template's.
bool is_of_cxx_runtime(std::string_view symbol);
// Whether `importer` is not to bind to the object's definition of that name, for being of another C++ runtime.
bool has_other_cxx_runtime(const Object& object, const Object& importer, std::string_view symbol);

// For a bridged image: whether the version names its C library as the provider, or there is none to say otherwise.
bool may_be_from_libc(const Object& importer, const elf::Version* version);
// Whether a bridged image gives the C library functions that only its own loader, which never unloads, would keep
// valid.
bool must_stay_loaded(const Object& object);

// These give a sentence, or nothing if they have nothing to say.
// For an import that is missing.
[[gnu::cold]] std::string why_not_bridged(const Object& importer, const elf::SymbolQuery& query);
// For an image that is refused without the option.
[[gnu::cold]] std::string advice_to_bridge(const Object& importer);

}  // namespace dlgraft::link
