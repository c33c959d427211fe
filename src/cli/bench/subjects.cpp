#include "cli/bench/subjects.h"

#include <algorithm>

#include "cli/offline.h"
#include "cli/output.h"

namespace dlgraft::cli {
namespace {

// A program has the same first bytes as a library, and a linker script the same name, so it takes both.
bool looks_like_plugin(const link::Source& source, std::string_view name) {
  const auto format = link::identify(source);
  if (!format) return false;
  if (*format == link::Format::pe) return !name.ends_with(".exe") && !name.ends_with(".EXE");
  return name.ends_with(".so") || name.find(".so.") != std::string_view::npos;
}

}  // namespace

Subject subject_named(const std::string& operand) {
  const auto files = open_files();
  const auto names = files->list(operand);
  if (!names) return Subject::of(operand);
  Subject folder{operand, {}};
  std::vector<link::FileKey> seen;  // links lead to one file by several names
  for (const std::string& name : *names) {
    std::string path = join_path(operand, name);
    const auto file = files->examine(path);
    if (!file || file->kind != os::FileKind::regular || std::ranges::count(seen, file->stamp.key) != 0) continue;
    if (const auto source = files->open(path); !source || !looks_like_plugin(*source, name)) continue;
    seen.push_back(file->stamp.key);
    folder.libraries.push_back(std::move(path));
  }
  return folder;
}

Subject joined_subject(const std::vector<Subject>& subjects) {
  Subject all{subjects.front().title, {}};
  if (subjects.size() > 1) append(all.title, " and ", counted(subjects.size() - 1, "other"));
  for (const Subject& subject : subjects)
    all.libraries.insert(all.libraries.end(), subject.libraries.begin(), subject.libraries.end());
  return all;
}

}  // namespace dlgraft::cli
