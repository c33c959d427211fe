// Tables of mounts. musl knows no escapes in them, and finds the option "ro" in "errors=remount-ro".
#include <mntent.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "base/text.h"
#include "bridge/common.h"

namespace dlgraft::bridge::from_glibc {
namespace {

constexpr std::string_view escaped_letters = " \t\n\\";

// Empty where the line has no more.
char* take_mount_field(char*& line) {
  char* const field = line += std::strspn(line, " \t\n");
  char* out = field;
  for (; *line != '\0' && std::strchr(" \t\n", *line) == nullptr; ++out) {
    *out = *line++;
    if (*out != '\\') continue;
    const auto is_its_code = [&](char letter) {
      return line[0] == '0' + letter / 64 && line[1] == '0' + letter / 8 % 8 && line[2] == '0' + letter % 8;
    };
    const auto letter = std::ranges::find_if(escaped_letters, is_its_code);
    if (letter != escaped_letters.end())
      *out = *letter, line += 3;
    else if (*line == '\\')
      ++line;
  }
  line += *line != '\0';
  *out = '\0';
  return field;
}

}  // namespace

BRIDGED(mntent*, getmntent_r, (FILE * table, mntent* entry, char* line, int room)) {
  while (fgets(line, room, table) != nullptr) {
    for (int letter = std::strchr(line, '\n') != nullptr ? '\n' : 0; letter != '\n' && letter != EOF;)
      letter = getc(table);
    char* rest = line;
    for (char** field : {&entry->mnt_fsname, &entry->mnt_dir, &entry->mnt_type, &entry->mnt_opts})
      *field = take_mount_field(rest);
    for (int* number : {&entry->mnt_freq, &entry->mnt_passno}) *number = atoi(take_mount_field(rest));
    if (*entry->mnt_fsname != '\0' && *entry->mnt_fsname != '#') return entry;
  }
  return nullptr;
}

BRIDGED(mntent*, getmntent, (FILE * table)) {
  static constinit mntent entry{};
  static constinit char line[4096]{};
  return bridged_getmntent_r(table, &entry, line, sizeof line);
}

BRIDGED(int, addmntent, (FILE * table, const mntent* entry)) {
  if (fseek(table, 0, SEEK_END) != 0) return 1;
  for (const std::string_view field : {entry->mnt_fsname, entry->mnt_dir, entry->mnt_type, entry->mnt_opts}) {
    for (const char letter : field)
      fprintf(table, escaped_letters.find(letter) != std::string_view::npos ? "\\%03o" : "%c", letter);
    putc(' ', table);
  }
  return fprintf(table, "%d %d\n", entry->mnt_freq, entry->mnt_passno) < 0 || fflush(table) != 0;
}

BRIDGED(const char*, hasmntopt, (const mntent* entry, const char* option)) {
  for (std::string_view rest = entry->mnt_opts; !rest.empty();) {
    const std::string_view one = take_field(rest, ",");
    if (one == option || (one.starts_with(option) && one[std::strlen(option)] == '=')) return one.data();
  }
  return nullptr;
}

}  // namespace dlgraft::bridge::from_glibc
