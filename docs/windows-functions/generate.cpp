// Prints docs/windows-functions.md from the runtime's own table.
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "base/text.h"
#include "pe/names.h"
#include "win32/export_table.h"

namespace {

using namespace dlgraft;
using win32::Provider;

constexpr size_t line_width = 120;
// Three quarters of the index in export_table.cpp.
constexpr size_t most_records = 6144;

std::vector<std::string> names_of(Provider provider, win32::ExportKind kind) {
  std::vector<std::string> names;
  for (const win32::ExportRecord& record : win32::all_exports()) {
    if (record.provider() == provider && record.kind() == kind) names.emplace_back(record.name());
  }
  std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(pe::lower_case(name), name); });
  return names;
}

void append_list(std::string& page, const char* title, const std::vector<std::string>& names) {
  if (names.empty()) return;
  append(page, "\n", title, " (", names.size(), "):\n\n```\n");
  size_t column = 0;
  for (const std::string& name : names) {
    const bool wraps = column != 0 && column + 1 + name.size() > line_width;
    append(page, wraps ? "\n" : column != 0 ? " " : "", name);
    column = (wraps || column == 0 ? 0 : column + 1) + name.size();
  }
  page += "\n```\n";
}

bool is_table_sound() {
  const auto is_found = [](const win32::ExportRecord& record) {
    return win32::find_export(record.provider(), record.name()) == &record;
  };
  return win32::all_exports().size() <= most_records && std::ranges::all_of(win32::all_exports(), is_found);
}

}  // namespace

int main() {
  if (!is_table_sound()) {
    std::fputs("The export table has a name twice, or has outgrown its index.\n", stderr);
    return 1;
  }
  std::string page =
      "# Windows functions provided\n\n"
      "`make windows-functions` writes this page from the x86-64 runtime's table. `dlgraft check FILE.dll` names the "
      "imports\nof a DLL that are not here, and [windows.md](windows.md) says what becomes of them.\n";
  for (const win32::Family& family : win32::families()) {
    append(page, "\n## ", family.dll, "\n");
    if (*family.others != 0) append(page, "\nAlso for `", family.others, "`.\n");
    if (family.provider == Provider::msvcrt) page += "These are its own forms. It has the rest of ucrtbase.dll too.\n";
    if (family.provider == Provider::kernel32) page += "It has advapi32's registry, and opens its tokens, too.\n";
    if (family.provider == Provider::wsock32) page += "\nIt has all of ws2_32.\n";
    if (family.provider == Provider::kernelbase) {
      page += "It has all of kernel32, advapi32, pathcch, shlwapi, user32 and version.\n";
    }
    append_list(page, "Functions", names_of(family.provider, win32::ExportKind::function));
    append_list(page, "Data", names_of(family.provider, win32::ExportKind::data));
  }
  return std::fputs(page.c_str(), stdout) < 0 ? 1 : 0;
}
