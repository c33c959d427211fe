// What each relocation of an object file computes, from its row in the architecture's table.
#pragma once

#include <tuple>

#include "inspect/explain/explanation.h"
#include "objects/model.h"

namespace dlgraft::inspect::explain {

// Why a relocation writes nothing.
enum class Omission : uint8_t { none, marker, duplicate, target_left_out, not_loaded };

// All that decides an object's rule.
struct ObjectRuleKey {
  const arch::ObjectRelocationType* type = nullptr;  // null if it is not known, as may be where nothing is loaded
  Area area = Area::data;
  Status status = Status::written;
  Omission omission = Omission::none;
  objects::Relocation::Timing timing = objects::Relocation::Timing::never;
  bool uses_stub = false;

  auto fields() const { return std::tie(type, area, status, omission, timing, uses_stub); }
  bool operator<(const ObjectRuleKey& other) const { return fields() < other.fields(); }
};

Rule object_rule(const objects::Link& link, const ObjectRuleKey& key);

// Such as "the address".
std::string_view slot_contents(arch::Operand kind);

}  // namespace dlgraft::inspect::explain
