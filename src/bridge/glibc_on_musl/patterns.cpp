// Regular expressions and globs.
#include <fnmatch.h>
#include <glob.h>
#include <regex.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/glibc_abi.h"

namespace dlgraft::bridge::from_glibc {
namespace {

struct CompiledRegex {
  regex_t hosts;
  int flags;
};

// The end of the bracket expression that starts there, or of the pattern.
const char* after_bracket(const char* next) {
  next += next[1] == '^' ? 2 : 1;
  if (*next == ']') ++next;
  for (; *next != '\0' && *next != ']'; ++next) {
    const char ending[] = {next[1], ']', '\0'};
    const bool is_class = *next == '[' && next[1] != '\0' && std::strchr(":.=", next[1]) != nullptr;
    if (const char* const end = is_class ? std::strstr(next + 2, ending) : nullptr) next = end + 1;
  }
  return next + (*next != '\0');
}

// musl has escapes of its own, lacks two of glibc's, and takes "\1" in an extended expression for the digit. `out` has
// twice the room. False for what musl cannot be told.
bool translate_pattern(const char* next, int flags, char* out) {
  const bool is_extended = (flags & REG_EXTENDED) != 0;
  while (*next != '\0') {
    const char* const start = next;
    const char escaped = *next == '\\' ? next[1] : '\0';
    next = *next == '[' ? after_bracket(next) : next + 1 + (escaped != '\0');
    const bool is_anchor = escaped == '`' || escaped == '\'';
    if ((is_extended && escaped >= '1' && escaped <= '9') || (is_anchor && (flags & REG_NEWLINE) != 0)) return false;
    if (is_anchor) {
      *out++ = escaped == '`' ? '^' : '$';
    } else {
      out = std::copy(start + (escaped != '\0' && std::strchr("adDefnrtx", escaped) != nullptr), next, out);
    }
    if ((is_extended ? *start : escaped) == '{' && *next == ',') *out++ = '0';
  }
  return true;
}

bool has_wildcard(const char* pattern, bool takes_escapes) {
  for (bool has_bracket = false; *pattern != '\0'; ++pattern) {
    if (*pattern == '*' || *pattern == '?' || (*pattern == ']' && has_bracket)) return true;
    has_bracket |= *pattern == '[';
    if (*pattern == '\\' && takes_escapes && pattern[1] != '\0') ++pattern;
  }
  return false;
}

// The first of `wanted` that is neither escaped nor within further braces, or the end.
size_t find_unnested(std::string_view pattern, size_t at, std::string_view wanted, int flags) {
  for (unsigned depth = 0; at < pattern.size(); ++at) {
    if (depth == 0 && wanted.find(pattern[at]) != std::string_view::npos) return at;
    if (pattern[at] == '\\' && (flags & GLOB_NOESCAPE) == 0) {
      ++at;
    } else if (pattern[at] == '{' || (pattern[at] == '}' && depth != 0)) {
      pattern[at] == '{' ? ++depth : --depth;
    }
  }
  return pattern.size();
}

using GlobErrorHandler = int (*)(const char*, int);

// Appends to `found`.
int glob_with_braces(std::string_view pattern, int flags, GlobErrorHandler on_error, glob_t* found) {
  const size_t open = find_unnested(pattern, 0, "{", flags);
  const size_t close = find_unnested(pattern, open + 1, "}", flags);
  if (close >= pattern.size()) return glob(pattern.data(), flags, on_error, found);
  const auto choice = allocate<char>(pattern.size());
  if (!choice) return GLOB_NOSPACE;
  int outcome = GLOB_NOMATCH;
  for (size_t start = open + 1, end = 0; start <= close; start = end + 1) {
    end = find_unnested(pattern, start, ",}", flags);
    char* out = choice.get();
    for (const std::string_view part :
         {pattern.substr(0, open), pattern.substr(start, end - start), pattern.substr(close + 1)}) {
      out += part.copy(out, part.size());
    }
    *out = '\0';
    const int status = glob_with_braces({choice.get(), out}, flags, on_error, found);
    if (status != 0 && status != GLOB_NOMATCH) return status;
    outcome = std::min(outcome, status);
  }
  return outcome;
}

}  // namespace

BRIDGED(int, regcomp, (glibc::Regex * regex, const char* pattern, int flags)) {
  *regex = {};
  auto compiled = allocate<CompiledRegex>(1);
  const auto translated = allocate<char>(2 * std::strlen(pattern) + 1);
  if (!compiled || !translated) return REG_ESPACE;
  if (!translate_pattern(pattern, flags, translated.get())) return REG_BADPAT;
  if (const int status = regcomp(&compiled[0].hosts, translated.get(), compiled[0].flags = flags)) return status;
  regex->group_count = compiled[0].hosts.re_nsub;
  regex->buffer = compiled.release();
  return 0;
}

BRIDGED(int, regexec,
        (const glibc::Regex* regex, const char* text, size_t count, glibc::RegexMatch* matches, int flags)) {
  const auto& [hosts, own_flags] = *static_cast<const CompiledRegex*>(regex->buffer);
  Block<char> part;
  int start = 0;
  if ((flags & glibc::regex_start_end) != 0) {
    start = matches[0].start;
    const auto size = static_cast<size_t>(matches[0].end - start);
    // musl's would stop at a zero.
    if (std::memchr(text + start, '\0', size) != nullptr) return REG_ESPACE;
    if (start != 0 && ((own_flags & REG_NEWLINE) == 0 || text[start - 1] != '\n')) flags |= REG_NOTBOL;
    part.reset(strndup(text + start, size));
    if ((text = part.get()) == nullptr) return REG_ESPACE;
  }
  if ((own_flags & REG_NOSUB) != 0) count = 0;
  const auto found = allocate<regmatch_t>(count + 1);
  if (!found) return REG_ESPACE;
  const int status = regexec(&hosts, text, count, found.get(), flags & ~glibc::regex_start_end);
  for (size_t index = 0; status == 0 && index < count; ++index) {
    const int shift = found[index].rm_so >= 0 ? start : 0;
    matches[index] = {static_cast<int>(found[index].rm_so) + shift, static_cast<int>(found[index].rm_eo) + shift};
  }
  return status;
}

BRIDGED(void, regfree, (glibc::Regex * regex)) {
  const Block<CompiledRegex> compiled(static_cast<CompiledRegex*>(std::exchange(regex->buffer, nullptr)));
  if (compiled) regfree(&compiled->hosts);
}

// musl would take ksh's groups for plain letters.
BRIDGED(int, fnmatch, (const char* pattern, const char* text, int flags)) {
  for (const char* group : {"?(", "*(", "+(", "@(", "!("}) {
    if ((flags & glibc::fnmatch_extended) != 0 && std::strstr(pattern, group) != nullptr) return failing(ENOSYS, -1);
  }
  return fnmatch(pattern, text, flags & ~glibc::fnmatch_extended);
}

BRIDGED(int, glob_pattern_p, (const char* pattern, int takes_escapes)) {
  return has_wildcard(pattern, takes_escapes != 0);
}

BRIDGED(int, glob, (const char* pattern, int flags, GlobErrorHandler on_error, glibc::Glob* result)) {
  constexpr int not_implemented = 4;
  auto* const found = reinterpret_cast<glob_t*>(result);
  if ((flags & GLOB_APPEND) == 0) *result = {0, nullptr, (flags & GLOB_DOOFFS) != 0 ? result->offset : 0, 0, {}};
  if ((flags & glibc::own_functions) != 0) return not_implemented;
  const bool is_magic = has_wildcard(pattern, (flags & GLOB_NOESCAPE) == 0);
  // Asking for folders alone is only a hint.
  int hosts_flags = (flags & ~(glibc::has_magic | glibc::braces | glibc::no_magic | glibc::only_folders)) | GLOB_APPEND;
  int status = GLOB_NOMATCH;
  if ((flags & glibc::braces) != 0) status = glob_with_braces(pattern, hosts_flags & ~GLOB_NOCHECK, on_error, found);
  if ((flags & glibc::no_magic) != 0 && !is_magic) hosts_flags |= GLOB_NOCHECK;
  if (status == GLOB_NOMATCH) status = glob(pattern, hosts_flags, on_error, found);
  if (status == 0) result->flags = flags | (is_magic ? glibc::has_magic : 0);
  return status;
}

// Unlike musl's, it may be called twice.
BRIDGED(void, globfree, (glob_t * found)) {
  if (found->gl_pathv != nullptr) globfree(found);
}

}  // namespace dlgraft::bridge::from_glibc
