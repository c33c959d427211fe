#include "cli/explain/report.h"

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

void write_row(JsonWriter& json, const Explanation& explanation, const explain::Row& row) {
  const explain::Rule& rule = explanation.rule_of(row);
  const explain::Reference& reference = explanation.reference_of(row);
  const auto value = explanation.value_of(row);
  json.field("offset", Hex{row.place.value});
  json.field("place", Hex{explanation.address_of(row.place).value});
  json.field("section", unless_empty(explanation.section_name_of(row)));
  json.field("table", rule.table);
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
  json.field("value", as_hex(value));
  json.field("before", explain::hex_bytes(Bytes(row.before.data(), rule.width), ""));
  json.field("after", value ? std::optional(explain::hex_bytes(Bytes(&*value, rule.width), "")) : std::nullopt);
}

void write_listing(JsonWriter& json, std::string_view name, const explain::Listing& listing) {
  write_objects(json, name, listing, [&](const explain::Instruction& instruction) {
    json.field("address", Hex{instruction.address.value});
    json.field("bytes", explain::hex_bytes(instruction.bytes, ""));
    json.field("text", instruction.text);
    json.field("refers_to", as_hex(instruction.refers_to));
  });
}

}  // namespace

void write_binding(JsonWriter& json, const Explanation& explanation, const explain::Reference& reference) {
  json.field("version", unless_empty(reference.version));
  json.field("provider", reference.provider == explain::no_index
                             ? std::nullopt
                             : std::optional(explanation.provider_name_of(reference)));
}

void write_notes(JsonWriter& json, const Explanation& explanation) {
  json.array("notes", [&] {
    for (const std::string& note : explanation.notes) json.value(note);
  });
}

void write_overview(JsonWriter& json, const Explanation& explanation) {
  const explain::Totals totals(explanation);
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
  write_objects(json, "relocations", rows, [&](const explain::Row* row) { write_row(json, explanation, *row); });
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
