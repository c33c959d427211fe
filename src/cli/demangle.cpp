// The command's demangle(), which adds Rust's two schemes through libiberty. That limits its own recursion, but neither
// its output, which back references can double with every few letters, nor the loop over a binder's lifetimes.
#include "base/demangle.h"

#include <libiberty/demangle.h>

#include <algorithm>
#include <csetjmp>
#include <functional>
#include <optional>

namespace dlgraft {
namespace {

constexpr size_t longest_rust_name = 1024;
constexpr size_t longest_rust_text = size_t{1} << 15;

// A binder is F or D, then G, then a count in base 62 that ends in _. libiberty counts up to that even where it prints
// nothing, so no callback could stop it. Such letters also occur in identifiers and hashes, and only the grammar can
// tell which. H is as good as G in those, and is an error as a binder. Real binders have at most one digit.
std::string without_large_binders(std::string name) {
  for (size_t at = 1; name.starts_with("_R") && at + 2 < name.size(); ++at) {
    if (name[at] != 'G' || (name[at - 1] != 'F' && name[at - 1] != 'D')) continue;
    const bool is_small = name[at + 1] == '_' || (name[at + 1] >= '0' && name[at + 1] <= '9' && name[at + 2] == '_');
    if (!is_small) name[at] = 'H';
  }
  return name;
}

class RustName {
 public:
  explicit RustName(std::string_view name) : name_(name), input_(without_large_binders(std::string(name))) {}

  std::optional<std::string> text() { return is_demangled() && is_faithful_ ? std::optional(text_) : std::nullopt; }

 private:
  bool is_demangled() {
    const auto take = [](const char* part, size_t size, void* self) {
      static_cast<RustName*>(self)->take({part, size});
    };
    if (setjmp(on_overflow_) != 0) return false;
    return rust_demangle_callback(input_.c_str(), 0, take, this) != 0;
  }

  void take(std::string_view part) {
    // Only Punycode gives more than ASCII. It is decoded on the heap, which a jump would leak.
    const bool is_decoded = std::ranges::any_of(part, [](unsigned char letter) { return letter >= 0x80; });
    if (text_.size() + part.size() > longest_rust_text && !is_decoded) std::longjmp(on_overflow_, 1);
    if (is_decoded && input_ != name_) is_faithful_ = false;
    // Any other identifier comes as a part of the input, so the name itself tells its letters.
    const char* const start = input_.data();
    const bool is_of_input = !std::less<>()(part.data(), start) && std::less<>()(part.data(), start + input_.size());
    text_ += is_of_input ? name_.substr(static_cast<size_t>(part.data() - start), part.size()) : part;
  }

  std::string_view name_;
  const std::string input_;
  std::string text_;
  bool is_faithful_ = true;  // no changed letter can have reached the text
  std::jmp_buf on_overflow_{};
};

}  // namespace

// Rust comes first, since a name in its legacy scheme is also a valid C++ name.
std::string demangle(std::string_view name) {
  const bool may_be_rust = name.starts_with("_R") || name.starts_with("_ZN");
  if (may_be_rust && name.size() <= longest_rust_name && name.find('\0') == std::string_view::npos) {
    if (std::optional<std::string> text = RustName(name).text(); text && !text->empty()) return std::move(*text);
  }
  return demangle_cxx(name);
}

}  // namespace dlgraft
