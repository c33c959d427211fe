// What an import of the C library means in a host that has another. Every build has the whole table of names, so a
// report can judge for any host. It has the functions only for its own.
#pragma once

#include <string>

#include "elf/symbols.h"
#include "platform/system_profile.h"

namespace dlgraft::bridge {

// From the C library that an image was built for, to the host's.
enum class Crossing : uint8_t { none, newer_glibc, glibc_on_musl, musl_on_glibc };

Crossing crossing_between(const platform::SystemProfile& built_for, const platform::SystemProfile& host);
// Whether the host's C library is of another kind, and so serves an import only where the table says so.
constexpr bool is_foreign(Crossing crossing) { return crossing > Crossing::newer_glibc; }
// Such as "the bridge from glibc to musl".
std::string_view describe(Crossing crossing);

struct Entry {
  enum class Kind : uint8_t {
    own,       // the bridge's function or variable, at `address` if this build has it
    hosts,     // the host's, under the name `text`
    left_out,  // for the reason `text`
    unknown,
  };

  Kind kind;
  std::string_view text;
  Address address = {};
};

// What an import becomes on a crossing. A query without a version gets the name's oldest meaning.
Entry find(Crossing crossing, const elf::SymbolQuery& query);
// Whether a library that needs this version of a part of the C library may go on to have its imports judged.
bool accepts_version(std::string_view version);
// It changes with the table.
uint64_t table_digest();

}  // namespace dlgraft::bridge
