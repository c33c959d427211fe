// A mangled name can refer back to its own parts, so 200 letters can stand for terabytes. libstdc++'s demangler has no
// limit on that. Two guards stand around it: an estimate beforehand, and an end to its output.
#include "base/demangle.h"

#include <cxxabi.h>

#include <algorithm>
#include <csetjmp>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

// The form that streams its text and allocates nothing. Only the static C++ runtime has it.
extern "C" [[gnu::weak]] int __gcclibcxx_demangle_callback(const char* name, void (*take)(const char*, size_t, void*),
                                                           void* context);

namespace dlgraft {

namespace {

constexpr size_t longest_name = 1024;  // the demangler's own limit
constexpr size_t longest_text = size_t{1} << 15;
// The demangler also walks parts that it does not print, which only the estimate can bound.
constexpr double most_growth_if_streamed = 1 << 24;
constexpr double most_growth = 1 << 12;

// The number in a back reference S_, S0_ ... SZ_, S10_ or T_, T0_ ..., given what follows the letter. Else -1.
int reference_number(std::string_view text) {
  int number = 0;
  for (size_t at = 0; at < std::min<size_t>(text.size(), 4); ++at) {
    const char digit = text[at];
    if (digit == '_') return number + (at != 0);
    if ((digit < '0' || digit > '9') && (digit < 'A' || digit > 'Z')) break;
    number = number * 36 + (digit <= '9' ? digit - '0' : digit - 'A' + 10);
  }
  return -1;
}

// How many times its own length a name can grow, judged without its grammar. A substitution (S) can hold only earlier
// ones with lower numbers. A template parameter (T) can hold others only from around a nested function (Z).
double growth_of(std::string_view name) {
  struct Substitution {
    int number;
    double growth;
  };
  std::vector<Substitution> earlier;
  double by_substitutions = 1;
  double by_nesting = 1;
  double references_in_function = 0;
  bool has_parameters = false;
  for (size_t at = 0; at < name.size(); ++at) {
    if (name[at] == 'Z') by_nesting *= std::max(1.0, std::exchange(references_in_function, 0));
    const int number = name[at] == 'S' || name[at] == 'T' ? reference_number(name.substr(at + 1)) : -1;
    if (number < 0) continue;
    has_parameters = has_parameters || name[at] == 'T';
    references_in_function += has_parameters;
    if (name[at] == 'T') continue;
    double growth = 1;
    for (const Substitution& other : earlier) growth += other.number < number ? other.growth : 0;
    earlier.push_back({number, growth});
    by_substitutions += growth;
  }
  return by_substitutions * by_nesting;
}

struct Stream {
  std::string text;
  std::jmp_buf on_overflow;
};

bool demangle_into(Stream& stream, const char* name) {
  const auto take = [](const char* part, size_t size, void* context) {
    Stream& to = *static_cast<Stream*>(context);
    if (to.text.size() + size > longest_text) std::longjmp(to.on_overflow, 1);
    to.text.append(part, size);
  };
  if (setjmp(stream.on_overflow) != 0) return false;
  return __gcclibcxx_demangle_callback(name, take, &stream) == 0;
}

}  // namespace

std::string demangle_cxx(std::string_view name) {
  std::string mangled(name);
  if (!name.starts_with("_Z") || name.size() > longest_name) return mangled;
  // The demangler keeps its tables on the stack, and may recurse for each letter.
  constexpr size_t stack_for_a_letter = 640;
  constexpr size_t least_stack = 4096;
  if (stack_left() < least_stack + stack_for_a_letter * name.size()) return mangled;
  const double growth = growth_of(name);
  if (__gcclibcxx_demangle_callback != nullptr) {
    Stream stream;
    return growth <= most_growth_if_streamed && demangle_into(stream, mangled.c_str()) ? stream.text : mangled;
  }
  if (growth > most_growth) return mangled;
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return text && std::string_view(text.get()).size() <= longest_text ? text.get() : mangled;
}

// PE has no dependable weak definitions, and no command that would replace this one.
#ifdef __ELF__
[[gnu::weak]]
#endif
[[gnu::alias(DLGRAFT_DEMANGLE_CXX)]] std::string
demangle(std::string_view name);

}  // namespace dlgraft
