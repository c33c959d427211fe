// Windows' own PathMatchSpec has no sets, and ignores letter case.
#include "os/glob.h"

#include <cstring>

namespace dlgraft::os {
namespace {

// What follows the element that starts `glob`, if that matches the letter. Otherwise null.
const char* after_match(const char* glob, char letter) {
  const bool is_negated = glob[0] == '[' && (glob[1] == '!' || glob[1] == '^');
  const char* member = glob + 1 + is_negated;
  const char* const end = glob[0] == '[' && *member != '\0' ? std::strchr(member + 1, ']') : nullptr;
  if (end == nullptr) return *glob == '?' || *glob == letter ? glob + 1 : nullptr;
  bool is_member = false;
  for (; member < end; ++member) {
    const char first = *member;
    if (member[1] == '-' && member + 2 < end) member += 2;
    is_member = is_member || (first <= letter && letter <= *member);
  }
  return is_member != is_negated ? end + 1 : nullptr;
}

}  // namespace

bool matches_glob(const char* glob, const char* text) {
  // Where to go on if the last star is to take one more letter.
  const char* after_star = nullptr;
  const char* star_end = nullptr;
  while (*text != '\0' || *glob == '*') {
    if (*glob == '*') {
      after_star = ++glob;
      star_end = text;
    } else if (const char* const next = after_match(glob, *text)) {
      glob = next;
      ++text;
    } else if (after_star != nullptr) {
      glob = after_star;
      text = ++star_end;
    } else {
      return false;
    }
  }
  return *glob == '\0';
}

}  // namespace dlgraft::os
