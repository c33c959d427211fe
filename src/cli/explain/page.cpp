#include "cli/explain/page.h"

#include <unordered_map>

#include "base/demangle.h"
#include "cli/explain/report.h"
#include "cli/report_file.h"
#include "inspect/explain/formulas.h"

extern "C" const char dlgraft_page_html[], dlgraft_page_style[], dlgraft_page_script[];

namespace dlgraft::cli {
namespace {

using explain::Explanation;
using explain::Index;
using explain::Row;

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  uint32_t bits = 0;
  unsigned count = 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<uint8_t>(byte);
    for (count += 8; count >= 6; count -= 6) text += digits[bits >> (count - 6) & 63];
  }
  if (count != 0) text += digits[bits << (6 - count) & 63];
  return text;
}

// As readColumn() of page/build.js reads it. Neighbouring rows differ little, so most numbers take one byte.
std::string pack_column(const Explanation& explanation, FunctionRef<uint64_t(const Row&)> number_of) {
  std::string bytes;
  uint64_t previous = 0;
  for (const Row& row : explanation.rows) {
    const uint64_t number = number_of(row);
    const uint64_t step = number - std::exchange(previous, number);
    uint64_t zigzag = step << 1 ^ -(step >> 63);
    for (; zigzag >= 0x80; zigzag >>= 7) bytes += static_cast<char>(zigzag | 0x80);
    bytes += static_cast<char>(zigzag);
  }
  // Zeros at the end are repeats, which the page fills in. No other number ends in a zero byte.
  bytes.erase(bytes.find_last_not_of('\0') + 1);
  return base64(bytes);
}

// Numbers the labels that rows lie in or point at. The page gets no others.
class UsedLabels {
 public:
  Index index_of(const explain::Label* label) {
    if (label == nullptr) return explain::no_index;
    const auto [entry, is_new] = indexes_.try_emplace(label, labels_.size());
    if (is_new) labels_.push_back(label);
    return entry->second;
  }

  void write(JsonWriter& json) const {
    for (const explain::Label* label : labels_) {
      json.array([&] {
        json.value(demangle(label->name));
        json.value(label->is_symbol);
      });
    }
  }

 private:
  std::vector<const explain::Label*> labels_;
  std::unordered_map<const explain::Label*, Index> indexes_;
};

void write_columns(JsonWriter& json, const Explanation& explanation) {
  UsedLabels labels;
  json.object("columns", [&] {
    const auto column = [&](std::string_view name, FunctionRef<uint64_t(const Row&)> number_of) {
      json.field(name, pack_column(explanation, number_of));
    };
    column("distance", [&](const Row& row) {
      return explanation.rule_of(row).has_place() ? row.place - explanation.extent.address : ~uint64_t{0};
    });
    column("rule", [](const Row& row) { return row.rule; });
    column("symbol", [](const Row& row) { return row.reference; });
    column("section", [](const Row& row) { return row.section; });
    column("addend", [](const Row& row) { return static_cast<uint64_t>(row.addend); });
    column("before", [](const Row& row) { return row.before[0]; });
    column("before_high", [](const Row& row) { return row.before[1]; });
    column("value", [](const Row& row) { return row.value; });
    column("tls_offset", [](const Row& row) { return row.tls_offset.value_or(~uint64_t{0}); });
    const auto spot_columns = [&](std::string_view name, FunctionRef<explain::Spot(const Row&)> spot_of) {
      column(name, [&](const Row& row) { return labels.index_of(spot_of(row).label); });
      column(concat(name, "_offset"), [&](const Row& row) { return spot_of(row).offset; });
    };
    spot_columns("owner", [&](const Row& row) {
      return explanation.rule_of(row).has_place() && explanation.symbol_at(row.place) != nullptr
                 ? explanation.spot_at(row.place)
                 : explain::Spot();
    });
    spot_columns("target", [&](const Row& row) { return explanation.target_of(row); });
  });
  json.array("labels", [&] { labels.write(json); });
}

void write_rule(JsonWriter& json, const explain::Rule& rule) {
  json.field("type", rule.type);
  json.field("table", rule.table);
  json.field("job", rule.job);
  json.field("formula", rule.formula);
  json.field("meaning", rule.meaning);
  json.field("width", rule.width);
  json.field("status", name_of(rule.status));
  json.field("is_tls", rule.is_tls);
  json.field("area", name_of(rule.area));
  json.field("base", rule.base.letter);
  json.object("terms", [&] {
    for (const explain::Term& term : terms_of(rule)) json.field(term.letter, term.meaning);
  });
  if (rule.area == explain::Area::load || rule.width == 0) return;
  json.object("field", [&] {
    write_field(json, rule.field);
    json.field("is_whole_bytes", rule.field.is_whole_bytes);
  });
}

void write_symbol(JsonWriter& json, const Explanation& explanation, const explain::Reference& reference) {
  json.field("name", reference.name);
  if (const std::string plain = demangle(reference.name); plain != reference.name) {
    json.field("demangled", plain);
  }
  write_binding(json, explanation, reference);
  json.field("value", as_hex(reference.value));
  json.field("size", Hex{reference.size});
  if (reference.is_absent) json.field("is_absent", true);
  if (reference.is_unsought) json.field("is_unsought", true);
  if (reference.is_anonymous) json.field("is_anonymous", true);
  if (!reference.member.empty()) json.field("member", reference.member);
}

// Numbers instructions by their bytes and text, as most are alike before they are relocated.
class UsedInstructions {
 public:
  Index index_of(const explain::Instruction& instruction) {
    const auto [entry, is_new] =
        indexes_.try_emplace(concat(explain::hex_bytes(instruction.bytes, ""), " ", instruction.text), texts_.size());
    if (is_new) texts_.push_back(&entry->first);
    return entry->second;
  }

  void write(JsonWriter& json) const {
    for (const std::string* text : texts_) json.value(*text);
  }

 private:
  std::vector<const std::string*> texts_;
  std::unordered_map<std::string, Index> indexes_;
};

void write_patch_columns(JsonWriter& json, const Explanation& explanation) {
  using explain::Patch;
  UsedInstructions instructions;
  json.object("columns", [&] {
    const Patch none{.section = explain::no_index};
    const auto column = [&](std::string_view name, FunctionRef<uint64_t(const Patch&)> number_of) {
      json.field(name, pack_column(explanation, [&](const Row& row) {
                   const Patch* patch = explanation.patch_of(row);
                   return number_of(patch != nullptr ? *patch : none);
                 }));
    };
    column("input", [](const Patch& patch) { return patch.section; });
    column("offset", [](const Patch& patch) { return patch.offset; });
    column("base", [](const Patch& patch) { return patch.base; });
    column("after", [](const Patch& patch) { return patch.after; });
    column("lag", [](const Patch& patch) { return patch.lag; });
    column("slot", [](const Patch& patch) { return patch.slot; });
    column("stub", [](const Patch& patch) { return patch.stub; });
    column("sequence", [](const Patch& patch) { return patch.sequence; });
    column("load_row", [](const Patch& patch) { return patch.load_row; });
    column("detour", [](const Patch& patch) { return patch.detour.value_or(LinkAddress()).value; });
    column("field_at", [](const Patch& patch) { return patch.rewrite ? patch.rewrite->field_at : 0U; });
    column("old_code", [&](const Patch& patch) {
      return patch.rewrite ? instructions.index_of(patch.rewrite->before) : explain::no_index;
    });
    column("new_code", [&](const Patch& patch) {
      return patch.rewrite && patch.rewrite->after ? instructions.index_of(*patch.rewrite->after) : explain::no_index;
    });
  });
  json.array("instructions", [&] { instructions.write(json); });
}

// Lists of which an archive has many are of arrays, which page/link.js names the parts of.
void write_link(JsonWriter& json, const Explanation& explanation) {
  const explain::ObjectLink& link = *explanation.link;
  const auto list = [&](std::string_view name, const auto& items, const auto& write) {
    json.array(name, [&] {
      for (const auto& item : items) json.array([&] { write(item); });
    });
  };
  const auto indexes = [&](const std::vector<Index>& rows) {
    json.array([&] {
      for (const Index row : rows) json.value(row);
    });
  };
  json.field("count", link.patches.size());
  json.field("image_size", link.image_size);
  json.field("got", Hex{explanation.address_of(link.got).value});
  list("inputs", link.sections, [&](const explain::InputSection& section) {
    json.value(section.member);
    json.value(section.name);
  });
  list("sequences", link.sequences, [&](const explain::Sequence& sequence) {
    indexes(sequence.rows);
    json.value(sequence.result);
    json.value(as_hex(sequence.value));
  });
  list("slots", link.slots, [&](const explain::GotSlot& slot) {
    json.value(Hex{slot.address.value});
    json.value(slot.holds);
    json.value(demangle(slot.symbol));
    indexes(slot.rows);
  });
  list("stubs", link.stubs, [&](const explain::Stub& stub) {
    json.value(Hex{stub.address.value});
    json.value(stub.slot);
    for (const explain::Instruction& instruction : stub.code) json.value(instruction.text);
  });
  write_patch_columns(json, explanation);
}

void write_build(JsonWriter& json, const Explanation& explanation) {
  json.field("name", explanation.libraries.front().name);
  json.field("path", explanation.libraries.front().path);
  json.field("format", explanation.format);
  json.field("architecture", explanation.architecture);
  write_overview(json, explanation);
  json.array("rules", [&] {
    for (const explain::Rule& rule : explanation.rules) json.object([&] { write_rule(json, rule); });
  });
  json.array("symbols", [&] {
    for (const auto& reference : explanation.references)
      json.object([&] { write_symbol(json, explanation, reference); });
  });
  json.field("count", explanation.rows.size());
  write_columns(json, explanation);
  if (explanation.link) json.object("link", [&] { write_link(json, explanation); });
}

// Inside a script element, a name could otherwise end the element or open a comment.
std::string data_of(std::span<const Explanation> builds) {
  std::string data;
  JsonWriter json(data);
  json.array([&] {
    for (const Explanation& build : builds) json.object([&] { write_build(json, build); });
  });
  std::string safe;
  safe.reserve(data.size());
  for (const char letter : data) letter == '<' ? safe.append("\\u003c") : safe.append(1, letter);
  return safe;
}

std::string fill_template(std::string_view data) {
  std::string page;
  std::string_view rest = dlgraft_page_html;
  const std::pair<std::string_view, std::string_view> parts[] = {
      {"{{style}}", dlgraft_page_style}, {"{{data}}", data}, {"{{script}}", dlgraft_page_script}};
  for (const auto& [mark, text] : parts) {
    const size_t at = rest.find(mark);
    append(page, rest.substr(0, at), text);
    rest.remove_prefix(at + mark.size());
  }
  return page.append(rest);
}

}  // namespace

Result<void> write_page(const std::string& path, std::span<const Explanation> builds) {
  return write_report_file(path, fill_template(data_of(builds)));
}

}  // namespace dlgraft::cli
