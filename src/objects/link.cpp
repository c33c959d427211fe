#include "objects/link.h"

#include "arch/native.h"
#include "elf/hash.h"
#include "link/detached_image.h"
#include "link/lookalikes.h"
#include "objects/report.h"
#include "objects/steps.h"

namespace dlgraft::objects {

Name::Name(std::string_view name) : hash(elf::gnu_hash(name)), text(name) {}

void sort(SortKeys& keys) { std::sort(keys.begin(), keys.end()); }

Error about(const Member& member, Error error) {
  return member.name.empty() ? error : std::move(error).about(concat("in its member ", member.name));
}

std::string describe(const Link& link, const Relocation& relocation) {
  std::string text = concat("the ", name_of(link, *relocation.type), " relocation at ",
                            Untrusted{relocation.section->name}, "+", Hex{relocation.offset});
  if (!relocation.symbol->name.empty()) append(text, " against ", link::readable_symbol(relocation.symbol->name));
  return text;
}

Result<std::unique_ptr<Link>> read(const link::Source& source, const arch::Architecture* wanted) {
  DLGRAFT_TRY(source.verify());
  std::unique_ptr<Link> link(new Link);
  DLGRAFT_TRY_ASSIGN(link->input, link::map_whole(source));
  link->input_size = source.size();
  const Bytes input(link->input.data(), source.size());

  arena::Vector<std::pair<std::string_view, Bytes>> files;
  const auto add = [&](std::string_view name, Bytes bytes) -> Result<void> {
    files.emplace_back(name, bytes);
    return {};
  };
  DLGRAFT_TRY(input.as_text().starts_with("!<") ? for_each_member(input, add) : add({}, input));
  // Sections and symbols point to their members, and the support comes last.
  link->members.reserve(files.size() + 1);
  for (const auto& [name, bytes] : files) {
    Member& member = link->members.emplace_back(Member{name});
    if (auto outcome = read_member(member, bytes, wanted); !outcome) return about(member, outcome.take_error());
    if (member.architecture != link->members.front().architecture) {
      return about(member, fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, "it is built for ", member.architecture->name,
                                ", and the members before it for ", link->members.front().architecture->name));
    }
  }
  link->architecture = !files.empty() ? link->members.front().architecture : wanted ? wanted : &arch::native();
  link->code = &arch::object_code_of(*link->architecture);
  return link;
}

Result<void> make_image(Link& link, const LinkOptions& options) {
  link.options = options;
  for (size_t part = 0; part < link.made_sections.size(); ++part)
    link.made_sections[part].part = static_cast<Part>(part);
  for (Member& member : link.members) DLGRAFT_TRY(add_symbols(link, member));
  DLGRAFT_TRY(add_support(link));
  DLGRAFT_TRY(finish_symbols(link));
  DLGRAFT_TRY(plan_relocations(link));

  const DynamicTables tables(link);
  size_unwind_table(link);
  size_headers(link);
  DLGRAFT_TRY(lay_out(link));

  DLGRAFT_TRY(write_sections(link));
  tables.write();
  write_unwind_table(link);
  write_headers(link);
  return {};
}

}  // namespace dlgraft::objects
