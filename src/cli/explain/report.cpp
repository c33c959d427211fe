#include "cli/explain/report.h"

#include "cli/explain/selection.h"
#include "inspect/explain/formulas.h"
#include "inspect/explain/totals.h"

namespace dlgraft::cli {
namespace {

using explain::Explanation;

template <typename Items, typename Write>
void write_objects(JsonWriter& json, std::string_view name, const Items& items, const Write& write) {
  json.array(name, [&] {
    for (const auto& item : items) json.object([&] { write(item); });
  });
}

void write_range(JsonWriter& json, const explain::Range& range) {
  json.field("address", Hex{range.address.value});
  json.field("size", range.size);
}

void write_layout(JsonWriter& json, const Explanation& explanation, const explain::Totals& totals) {
  write_objects(json, "segments", explanation.mappings, [&](const explain::Mapping& mapping) {
    json.field("access", mapping.access());
    json.field("file_offset", Hex{mapping.offset.value});
    json.field("file_size", mapping.file_size);
    write_range(json, mapping);
    json.field("pages", totals.pages_of(mapping));
    json.field("dirty_pages", totals.dirty_pages_of(mapping));
  });
  json.key("relro");
  explanation.relro ? json.object([&] { write_range(json, *explanation.relro); }) : json.value(nullptr);
  write_objects(json, "sections", explanation.sections, [&](const explain::Label& section) {
    json.field("name", section.name);
    write_range(json, section);
  });
}

void write_totals(JsonWriter& json, const explain::Totals& totals) {
  write_objects(json, "by_type", totals.by_type, [&](const explain::Count& entry) {
    json.field("type", entry.name);
    json.field("count", entry.count);
  });
  write_objects(json, "by_provider", totals.by_provider, [&](const explain::Count& entry) {
    json.field("provider", entry.name);
    json.field("count", entry.count);
  });
  json.object("by_status", [&] {
    for (size_t status = 0; status < totals.by_status.size(); ++status) {
      json.field(name_of(static_cast<explain::Status>(status)), totals.by_status[status]);
    }
  });
  write_objects(json, "dirty_pages", totals.dirty_pages, [&](const explain::DirtyPage& page) {
    json.field("address", Hex{page.address.value});
    json.field("relocations", page.relocations);
  });
}

void write_instruction(JsonWriter& json, const explain::Instruction& instruction) {
  json.field("address", Hex{instruction.address.value});
  json.field("bytes", explain::hex_bytes(instruction.bytes, ""));
  json.field("text", instruction.text);
  json.field("refers_to", as_hex(instruction.refers_to));
}

void write_listing(JsonWriter& json, std::string_view name, const explain::Listing& listing) {
  write_objects(json, name, listing,
                [&](const explain::Instruction& instruction) { write_instruction(json, instruction); });
}

// An object, or null.
void write_if(JsonWriter& json, std::string_view name, bool is_present, JsonWriter::Body body) {
  is_present ? json.object(name, body) : json.field(name, nullptr);
}

void write_patch(JsonWriter& json, const Explanation& explanation, const explain::Row& row,
                 const explain::Patch& patch) {
  const explain::ObjectLink& link = *explanation.link;
  const explain::Rule& rule = explanation.rule_of(row);
  const auto after = explanation.contents_of(row);
  const auto& rewrite = patch.rewrite;
  json.field("member", unless_empty(explanation.member_of(row)));
  json.field("defined_in", unless_empty(explanation.reference_of(row).member));
  json.field("meaning", rule.meaning);
  write_if(json, "field", rule.width != 0, [&] { write_field(json, rule.field); });
  json.field("changed_bits", after ? as_hex(*after ^ row.before[0]) : std::nullopt);
  write_if(json, "instruction_before", rewrite.has_value(), [&] { write_instruction(json, rewrite->before); });
  write_if(json, "instruction_after", rewrite && rewrite->after, [&] { write_instruction(json, *rewrite->after); });
  write_if(json, "sequence", patch.sequence != explain::no_index, [&] {
    const explain::Sequence& sequence = link.sequences[patch.sequence];
    const auto offset_of = [&](explain::Index index) { return Hex{link.patches[index].offset}; };
    json.field("start", offset_of(sequence.rows.front()));
    json.field("result", sequence.result);
    json.field("value", as_hex(sequence.value));
  });
  json.field("got_slot", patch.slot != explain::no_index ? as_hex(link.slots[patch.slot].address.value) : std::nullopt);
  json.field("stub", patch.stub != explain::no_index ? as_hex(link.stubs[patch.stub].address.value) : std::nullopt);
  json.field("detour", as_hex(patch.detour));
}

void write_row(JsonWriter& json, const Explanation& explanation, const explain::Row& row) {
  const explain::Rule& rule = explanation.rule_of(row);
  const explain::Reference& reference = explanation.reference_of(row);
  const explain::Patch* const patch = explanation.patch_of(row);
  const auto value = explanation.contents_of(row);
  json.field("offset", Hex{explanation.offset_of(row)});
  json.field("place", rule.has_place() ? as_hex(explanation.address_of(row.place).value) : std::nullopt);
  json.field("section", unless_empty(explanation.section_name_of(row)));
  json.field("table", patch != nullptr ? concat(".rela", explanation.section_name_of(row)) : std::string(rule.table));
  json.field("type", rule.type);
  json.field("symbol", unless_empty(reference.name));
  write_binding(json, explanation, reference);
  json.field("addend", explain::signed_hex(static_cast<uint64_t>(row.addend)));
  json.field("target", unless_empty(explain::spot_text(explanation.target_of(row))));
  json.field("tls_offset", as_hex(row.tls_offset));
  json.field("size", explanation.size_of(row));
  json.field("status", name_of(rule.status));
  json.field("formula", rule.formula);
  json.field("working", explain::working_of(explanation, row));
  json.field("value", value ? std::optional(explain::value_text(explanation, row)) : std::nullopt);
  json.field("before", explain::hex_bytes(Bytes(row.before.data(), rule.width), ""));
  json.field("after", value ? std::optional(explain::hex_bytes(Bytes(&*value, rule.width), "")) : std::nullopt);
  if (patch != nullptr) write_patch(json, explanation, row, *patch);
}

}  // namespace

void write_binding(JsonWriter& json, const Explanation& explanation, const explain::Reference& reference) {
  json.field("version", unless_empty(reference.version));
  json.field("provider", reference.provider == explain::no_index
                             ? std::nullopt
                             : std::optional(explanation.provider_name_of(reference)));
}

void write_field(JsonWriter& json, const explain::Field& field) {
  json.field("mask", Hex{field.mask});
  write_objects(json, "bits", field.runs, [&](const explain::BitRun& run) {
    json.field("high", run.high);
    json.field("low", run.low);
    json.field("at", run.at);
  });
  const auto bound = [](int64_t value) { return std::optional(explain::signed_hex(static_cast<uint64_t>(value))); };
  json.field("least", field.range ? bound(field.range->first) : std::nullopt);
  json.field("greatest", field.range ? bound(field.range->second) : std::nullopt);
}

void write_notes(JsonWriter& json, const Explanation& explanation) {
  json.array("notes", [&] {
    for (const std::string& note : explanation.notes) json.value(note);
  });
}

void write_overview(JsonWriter& json, const Explanation& explanation) {
  const explain::Totals totals(explanation);
  json.field("kind", explanation.kind);
  json.field("file_size", explanation.file_size);
  json.field("page_size", explanation.page_size);
  json.field("base", Hex{explanation.base.value});
  write_range(json, explanation.extent);
  json.field("image_base", as_hex(explanation.image_base));
  json.field("bias", explain::signed_hex(explanation.bias));
  json.field("bias_meaning", explain::bias_meaning(explanation));
  write_notes(json, explanation);
  write_objects(json, "bias_methods", explanation.bias_methods, [&](const explain::BiasMethod& method) {
    json.field("method", method.method);
    json.field("working", unless_empty(method.working));
    json.field("value", method.value ? std::optional(explain::signed_hex(*method.value)) : std::nullopt);
    json.field("note", unless_empty(method.note));
  });
  write_layout(json, explanation, totals);
  write_objects(json, "libraries", explanation.libraries, [&](const explain::Library& library) {
    json.field("name", library.name);
    json.field("path", unless_empty(library.path));
    json.field("base", as_hex(library.base));
    json.field("rank", library.rank == 0 ? std::nullopt : std::optional(library.rank));
    json.field("missing", library.is_missing);
    json.field("host", library.belongs_to_host);
    json.field("note", unless_empty(library.note));
    json.array("needs", [&] {
      for (const explain::Index index : library.needs) json.value(index);
    });
  });
  write_totals(json, totals);
}

void write_rows(JsonWriter& json, const Explanation& explanation, std::span<const explain::Row* const> rows) {
  const auto write = [&](const explain::Row* row) { write_row(json, explanation, *row); };
  if (!explanation.link) return write_objects(json, "relocations", rows, write);
  const LinkSelection selection = select_link(explanation, rows);
  write_objects(json, "relocations", selection.own_rows, write);
  write_objects(json, "stubs", selection.stubs, [&](const explain::Stub* stub) {
    json.field("address", Hex{stub->address.value});
    json.field("symbol", stub->symbol);
    json.field("got_slot", Hex{explanation.link->slots[stub->slot].address.value});
    write_listing(json, "code", stub->code);
  });
  write_objects(json, "got_slots", selection.slots, [&](const explain::GotSlot* slot) {
    write_range(json, {slot->address, slot->size});
    json.field("holds", slot->holds);
    json.field("symbol", unless_empty(slot->symbol));
    write_objects(json, "filled_by", slot->rows, [&](explain::Index row) { write(&explanation.rows[row]); });
  });
  write_objects(json, "load_relocations", selection.load_rows, write);
}

void write_trails(JsonWriter& json, const Explanation& explanation, std::span<const explain::Trail> trails) {
  write_objects(json, "imports", trails, [&](const explain::Trail& trail) {
    const explain::Reference& reference = explanation.references[trail.reference];
    json.field("symbol", reference.name);
    write_binding(json, explanation, reference);
    write_objects(json, "relocations", trail.slots, [&](const explain::Slot& slot) {
      write_row(json, explanation, explanation.rows[slot.row]);
      write_listing(json, "use", slot.use);
      write_listing(json, "stub", slot.stub);
    });
    write_objects(json, "search", trail.probes, [&](const explain::Probe& probe) {
      json.field("scope", probe.scope);
      json.field("library", probe.library);
      json.field("verdict", name_of(probe.verdict));
      json.field("address", as_hex(probe.address));
      json.field("detail", unless_empty(probe.detail));
    });
  });
}

}  // namespace dlgraft::cli
