// For a symbol that is missing, the one that was probably meant. It serves both formats.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace dlgraft::link {

// Name the missing symbols, offer every symbol that exists, then ask for hints. All text is borrowed.
class Lookalikes {
 public:
  explicit Lookalikes(std::span<const std::string_view> missing);

  void offer(std::string_view name, std::string_view path);
  // A printable sentence with the cause and the remedy. Empty if nothing is like it.
  std::string hint_for(std::string_view missing) const;

 private:
  struct Candidate {
    std::string_view name;
    std::string_view path;
  };
  struct Family {
    std::string_view identifier;
    std::vector<Candidate> candidates;
  };

  std::vector<Family> families_;  // sorted
};

// "_Z1fi [f(int)]": printable, and of a bounded length.
std::string readable_symbol(std::string_view name);

}  // namespace dlgraft::link
