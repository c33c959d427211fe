// Where the bridge comes into a load: which images cross it, what their dependencies' names mean, and what is said of
// the imports that it lacks.
#pragma once

#include <array>

#include "link/scope.h"

namespace dlgraft::link {

inline bool may_bridge(const platform::SystemProfile& host, bool is_asked) { return is_asked || host.bridges_unasked; }

// Sets Object::built_for and Object::crossing. Call it only if may_bridge(). An image that names no C library is
// assumed to be built for the same one as its importer.
void choose_crossing(Object& object, const Requester* importer);

// Translates a DT_NEEDED name. If the requester was built for another C library than the host's, and the name is a part
// of that C library, this gives the host's libc. Any other name comes back unchanged.
std::string_view name_in_host(std::string_view name, const Requester& requester, const platform::SystemProfile& host);
// name_in_host() for dlopen. To a requester built for musl, libc includes libm, so the handle must lead to both.
std::string_view name_to_open_in_host(std::string_view name, const Requester& requester,
                                      const platform::SystemProfile& host);
// Whether a musl host would take the name for a part of its libc, while to the requester it is an ordinary library.
bool is_namesake_of_libc(std::string_view name, const Requester* requester, const platform::SystemProfile& host);
// Whether the object is itself a part of another C library than the host's, so that the host's libc takes its place.
bool stands_for_hosts_libc(const Object& object);
// The libraries to add to the DT_NEEDED of an image built for musl, whose libc includes what glibc keeps in libm and
// libresolv. An unused entry is empty.
std::array<std::string_view, 2> implied_dependencies(const Object& importer);

// A C++ runtime has its C library's types in its interface, and so serves only code for the same one.
inline bool is_other_cxx_runtime(const Object& object, const platform::SystemProfile& system) {
  return object.role == SystemRole::cxx_runtime && (object.built_for ? object.built_for : object.system) != &system;
}

// Whether a symbol belongs to the C++ runtime, such as std::cout or an instance of a standard template. Programs and
// other libraries may define copies of these.
bool is_of_cxx_runtime(std::string_view symbol);
// Whether `importer` must pass over the object's definition of `symbol`, because it belongs to the C++ runtime for
// another C library.
bool has_other_cxx_runtime(const Object& object, const Object& importer, std::string_view symbol);

// For a bridged image: whether an import may come from its C library. Only a version that names another file rules that
// out.
bool may_be_from_libc(const Object& importer, const elf::Version* version);
// Whether a bridged image registers handlers with functions such as atexit or pthread_key_create, and was built for
// musl. musl never unloads, so the image has no code to take those handlers back.
bool must_stay_loaded(const Object& object);

// These give a sentence, or nothing if they have nothing to say.
// For an import that is missing.
[[gnu::cold]] std::string why_not_bridged(const Object& importer, const elf::SymbolQuery& query);
// For an image that is refused without the option.
[[gnu::cold]] std::string advice_to_bridge(const Object& importer);

}  // namespace dlgraft::link
