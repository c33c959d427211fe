#include "link/lookalikes.h"

#include <algorithm>
#include <charconv>

#include "base/demangle.h"
#include "base/text.h"

namespace dlgraft::link {
namespace {

constexpr size_t most_candidates = 64;
constexpr size_t longest_shown_name = 2048;

bool is_mangled(std::string_view name) { return name.starts_with("_Z") || name.starts_with('?'); }
bool has_new_string_abi(std::string_view name) { return name.find("cxx11") != std::string_view::npos; }

// Removes "3foo" from the start of `text`, and gives "foo".
std::string_view take_identifier(std::string_view& text) {
  size_t length = 0;
  const char* const start = std::from_chars(text.data(), text.data() + text.size(), length).ptr;
  const std::string_view rest = text.substr(static_cast<size_t>(start - text.data()));
  if (length == 0 || length > rest.size()) return {};
  text = rest.substr(length);
  return rest.substr(0, length);
}

// What all the spellings of one function share, without the cost of demangling: "open" for open, _Z4openi,
// _ZN2db4File4openB5cxx11Ev and Microsoft's ?open@@YAHH@Z.
std::string_view identifier_in(std::string_view name) {
  if (name.starts_with('?')) return name.substr(1, name.find('@') - 1);
  if (!name.starts_with("_Z")) return name;
  const bool is_nested = name.starts_with("_ZN") || name.substr(2).starts_with("TVN");
  name.remove_prefix(std::min(name.find_first_of("0123456789"), name.size()));
  std::string_view last = take_identifier(name);
  while (is_nested) {
    if (name.starts_with('B')) take_identifier(name = name.substr(1));  // an ABI tag
    const std::string_view next = take_identifier(name);
    if (next.empty()) break;
    last = next;
  }
  return last;
}

void replace_all(std::string& text, std::string_view part, std::string_view replacement) {
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += replacement.size()) {
    text.replace(at, part.size(), replacement);
  }
}

// A demangled name in a form that is equal under both of libstdc++'s ABIs.
std::string without_string_abi(std::string_view name) {
  std::string text = demangle(name);
  for (const std::string_view noise : {" ", "__cxx11::", "[abi:cxx11]"}) replace_all(text, noise, "");
  replace_all(text, "std::basic_string<char,std::char_traits<char>,std::allocator<char>>", "std::string");
  return text;
}

std::string_view before_parameters(std::string_view text) { return text.substr(0, text.find('(')); }

std::string clipped(std::string_view text) {
  return concat(Untrusted{text.substr(0, longest_shown_name)}, text.size() > longest_shown_name ? "..." : "");
}

}  // namespace

Lookalikes::Lookalikes(std::span<const std::string_view> missing) {
  for (const std::string_view name : missing) {
    const std::string_view identifier = identifier_in(name);
    const auto place = std::ranges::lower_bound(families_, identifier, {}, &Family::identifier);
    if (identifier.empty() || (place != families_.end() && place->identifier == identifier)) continue;
    families_.insert(place, {identifier, {}});
  }
}

void Lookalikes::offer(std::string_view name, std::string_view path) {
  const std::string_view identifier = identifier_in(name);
  const auto family = std::ranges::lower_bound(families_, identifier, {}, &Family::identifier);
  if (family == families_.end() || family->identifier != identifier) return;
  if (family->candidates.size() < most_candidates) family->candidates.push_back({name, path});
}

std::string Lookalikes::hint_for(std::string_view missing) const {
  const std::string_view identifier = identifier_in(missing);
  const auto family = std::ranges::lower_bound(families_, identifier, {}, &Family::identifier);
  if (family == families_.end() || family->identifier != identifier) return {};
  const std::string wanted = without_string_abi(missing);
  std::string weaker_hint;
  for (const auto& [name, path] : family->candidates) {
    if (name == missing) continue;
    const std::string offered = without_string_abi(name);
    const bool has_same_name = before_parameters(offered) == before_parameters(wanted);
    if (offered == wanted && has_new_string_abi(name) != has_new_string_abi(missing)) {
      return concat(Untrusted{path},
                    " has it for the other std::string ABI (_GLIBCXX_USE_CXX11_ABI=", has_new_string_abi(name) ? 1 : 0,
                    "); build both sides with the same _GLIBCXX_USE_CXX11_ABI");
    }
    if (!is_mangled(missing) && (has_same_name || weaker_hint.empty())) {
      weaker_hint = concat(Untrusted{path}, " has it only under a C++ name, ", readable_symbol(name),
                           "; declare it extern \"C\" there");
      if (has_same_name) break;
    } else if (!is_mangled(name) && (has_same_name || missing.find("@@") == identifier.size() + 1)) {
      return concat(Untrusted{path}, " has it as the C symbol ", clipped(name),
                    "; declare it extern \"C\" where it is used");
    } else if (has_same_name && weaker_hint.empty()) {
      weaker_hint = concat(Untrusted{path}, " has ", readable_symbol(name),
                           ", whose signature differs; rebuild against its headers");
    }
  }
  return weaker_hint;
}

std::string readable_symbol(std::string_view name) {
  const std::string source = demangle(name.substr(0, longest_shown_name));
  return name.starts_with(source) ? clipped(name) : concat(clipped(name), " [", clipped(source), "]");
}

}  // namespace dlgraft::link
