#include "win32/pathcch/path_text.h"

#include <algorithm>

#include "win32/kernel32/unicode.h"

namespace dlgraft::win32::path_text {
namespace {

constexpr View verbatim = uR"(\\?\)";

bool has_prefix(View path, View prefix) { return compare_ignoring_case(path.substr(0, prefix.size()), prefix) == 0; }

// The root, but for the backslash that ends a share's name.
size_t bare_root_length(View path) {
  const size_t length = root_length(path), server = server_offset(path);
  return server != 0 && length > server && path[length - 1] == '\\' ? length - 1 : length;
}

}  // namespace

bool starts_with_drive(View path) {
  return path.size() >= 2 && path[1] == ':' && to_upper(path[0]) >= 'A' && to_upper(path[0]) <= 'Z';
}

size_t server_offset(View path) {
  if (has_prefix(path, uR"(\\?\UNC\)")) return 8;
  return path.starts_with(uR"(\\)") && !path.starts_with(uR"(\\?)") ? 2 : 0;
}

size_t root_length(View path) {
  constexpr size_t volume_length = View(uR"(\\?\Volume{00000000-0000-0000-0000-000000000000})").size();
  const auto with_backslash = [&](size_t end) { return path.substr(end).starts_with('\\') ? end + 1 : end; };
  const auto end_of_part = [&](size_t start) { return std::min(path.find('\\', start), path.size()); };
  if (const size_t server = server_offset(path)) {
    const size_t share = with_backslash(end_of_part(server));
    return end_of_part(share) == share ? share : with_backslash(end_of_part(share));
  }
  if (path.starts_with(verbatim) && starts_with_drive(path.substr(4))) return with_backslash(6);
  if (has_prefix(path, uR"(\\?\Volume{)") && path.find('}') == volume_length - 1) return with_backslash(volume_length);
  if (path.starts_with(uR"(\\?)")) return 0;
  return with_backslash(starts_with_drive(path) ? 2 : 0);
}

bool is_root(View path) {
  return !path.empty() && bare_root_length(path) == path.size() && (server_offset(path) != 0 || path.ends_with('\\'));
}

size_t extension_offset(View path) {
  const size_t last = path.find_last_of(u"\\ .");
  return last != View::npos && path[last] == '.' ? last : path.size();
}

size_t folder_length(View path) {
  const size_t last = path.rfind('\\');
  return std::max(bare_root_length(path), last != View::npos ? last : 0);
}

std::u16string without_dots(View path) {
  std::u16string out(path.substr(0, bare_root_length(path)));
  for (View rest = path.substr(out.size()); !rest.empty();) {
    const View part = rest.substr(0, rest.find('\\', 1));  // with the backslash before it
    rest.remove_prefix(part.size());
    const View name = part.substr(part.starts_with('\\') ? 1 : 0);
    if (name == u"..") out.resize(folder_length(out));
    if (name != u"." && name != u"..") {
      out += part;
    } else if (rest.starts_with('\\') && (name == part || (name == u".." && is_root(out) && out.ends_with('\\')))) {
      // The root's own backslash serves the next part.
      rest.remove_prefix(1);
    }
  }
  if (out.empty() || (out.size() == 2 && starts_with_drive(out))) out += '\\';
  return out;
}

std::u16string combined(View base, View more) {
  if (base.empty() || starts_with_drive(more) || more.starts_with(uR"(\\)")) return std::u16string(more);
  std::u16string out(more.starts_with('\\') ? base.substr(0, root_length(base)) : base);
  if (!more.empty() && !out.ends_with('\\')) out += '\\';
  return out.append(more.substr(more.starts_with('\\') ? 1 : 0));
}

}  // namespace dlgraft::win32::path_text
