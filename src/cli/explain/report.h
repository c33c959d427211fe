// `dlgraft explain --json`. The page is given the same overview.
#pragma once

#include <span>

#include "cli/json.h"
#include "inspect/explain/follow.h"

namespace dlgraft::cli {

namespace explain = inspect::explain;

// Each writes fields into an object that is open.
void write_overview(JsonWriter& json, const explain::Explanation& explanation);
void write_rows(JsonWriter& json, const explain::Explanation& explanation, std::span<const explain::Row* const> rows);
void write_trails(JsonWriter& json, const explain::Explanation& explanation, std::span<const explain::Trail> trails);

void write_field(JsonWriter& json, const explain::Field& field);
void write_notes(JsonWriter& json, const explain::Explanation& explanation);
// The fields `version` and `provider`.
void write_binding(JsonWriter& json, const explain::Explanation& explanation, const explain::Reference& reference);

inline std::optional<Hex> as_hex(std::optional<uint64_t> value) {
  return value ? std::optional(Hex{*value}) : std::nullopt;
}

template <typename Tag>
std::optional<Hex> as_hex(std::optional<Position<Tag>> position) {
  return position ? std::optional(Hex{position->value}) : std::nullopt;
}

}  // namespace dlgraft::cli
