#include "bridge/bridge.h"

#include <algorithm>
#include <charconv>

#include "bridge/table.h"

namespace dlgraft::bridge {
namespace {

// A later version of a name may take other arguments, as cfsetospeed's of 2.42 does.
constexpr Release newest_release = 4300;
constexpr std::string_view too_new = "that version is later than glibc 2.43, the newest that it knows";

std::optional<Release> release_of(std::string_view version) {
  constexpr std::string_view prefix = "GLIBC_2.";
  if (!version.starts_with(prefix)) return std::nullopt;
  const char* const end = version.data() + version.size();
  uint8_t minor = 0;
  uint8_t patch = 0;
  auto rest = std::from_chars(version.data() + prefix.size(), end, minor);
  if (rest.ptr != end && *rest.ptr == '.') rest = std::from_chars(rest.ptr + 1, end, patch);
  if (rest.ptr != end || rest.ec != std::errc()) return std::nullopt;
  return static_cast<Release>(minor * 100 + patch);
}

const Row* find_row(Crossing crossing, const elf::SymbolQuery& query, std::optional<Release> release) {
  const Row* const end = table::rows + table::row_count;
  const Row* found = nullptr;
  for (const Row* row = std::ranges::lower_bound(table::rows, end, query.hash, {}, &Row::hash);
       row != end && row->hash == query.hash; ++row) {
    if ((row->crossings >> static_cast<unsigned>(crossing) & 1) == 0 || query.name != &table::text[row->name]) continue;
    if (release && *release >= row->since && (row->before == 0 || *release < row->before)) return row;
    if (!release && row->before == 0) found = row;
  }
  return found;
}

Address definition_of(const Row& row) {
  const int32_t& distance = table::definitions[row.detail];
  if (distance == 0) return {};
  const Address address = address_of(&distance) + static_cast<uint64_t>(int64_t{distance});
  return row.kind == Row::Kind::computed ? address_of(pointer_to<void*()>(address)()) : address;
}

Entry entry_for(Crossing crossing, const Row& row) {
  switch (row.kind) {
    case Row::Kind::defined:
    case Row::Kind::computed:
      return {Entry::Kind::own, {}, definition_of(row)};
    case Row::Kind::left_out:
      return {Entry::Kind::left_out, &table::text[row.detail]};
    case Row::Kind::shared:
      return {Entry::Kind::hosts, &table::text[row.name]};
    case Row::Kind::alias:
      break;
  }
  const elf::SymbolQuery target(&table::text[row.detail]);
  const Row* const next = find_row(crossing, target, std::nullopt);
  return next != nullptr && next != &row ? entry_for(crossing, *next) : Entry{Entry::Kind::hosts, target.name};
}

}  // namespace

Crossing crossing_between(const platform::SystemProfile& built_for, const platform::SystemProfile& host) {
  if (&built_for == &host) return &host == &platform::glibc_profile ? Crossing::newer_glibc : Crossing::none;
  return &built_for == &platform::glibc_profile ? Crossing::glibc_on_musl : Crossing::musl_on_glibc;
}

std::string_view describe(Crossing crossing) {
  if (crossing == Crossing::newer_glibc) return "the bridge to an older glibc";
  return crossing == Crossing::glibc_on_musl ? "the bridge from glibc to musl" : "the bridge from musl to glibc";
}

Entry find(Crossing crossing, const elf::SymbolQuery& query) {
  const std::optional<Release> release = query.version != nullptr ? release_of(query.version->name) : std::nullopt;
  if (query.version != nullptr && !release) return {Entry::Kind::left_out, "it is private to the C library"};
  if (release > newest_release) return {Entry::Kind::left_out, too_new};
  const Row* const row = find_row(crossing, query, release);
  return row != nullptr ? entry_for(crossing, *row) : Entry{Entry::Kind::unknown, {}};
}

// These three ask for fixes to glibc's loader, whose work is dlgraft's.
bool accepts_version(std::string_view version) {
  return !version.starts_with("GLIBC_ABI_") || version == "GLIBC_ABI_DT_RELR" || version == "GLIBC_ABI_GNU2_TLS" ||
         version == "GLIBC_ABI_DT_X86_64_PLT";
}

uint64_t table_digest() { return table::digest; }

}  // namespace dlgraft::bridge
