#pragma once

namespace dlgraft::os {

// * is any text, ? one character, and [a-z] or [!a-z] one of a set. A backslash is a character like any other.
bool matches_glob(const char* glob, const char* text);

}  // namespace dlgraft::os
