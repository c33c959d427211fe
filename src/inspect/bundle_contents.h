// Which libraries go into a bundle, and under what names.
#pragma once

#include <map>

#include "inspect/graph.h"

namespace dlgraft::inspect {

class BundleContents {
 public:
  struct Entry {
    const Module* library;
    std::string link_target;  // for a further name: the entry that has the bytes
  };

  // The libraries and all that they need, apart from the C runtime, Windows and what the host provides.
  static Result<BundleContents> gather(std::span<const std::string> libraries, GraphOptions options);

  // By name.
  const std::map<std::string, Entry>& entries() const { return entries_; }
  // Of libraries that a load can do without, and that were not found.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  Result<void> add_operand(const Module& library);
  Result<void> add_needs_of(const Module& root);
  Result<void> judge_unfound();
  void link_further_names();
  Result<void> add(std::string_view name, const Module& library);
  // Null if there is none.
  const Entry* find(std::string_view name) const;

  std::vector<std::unique_ptr<Graph>> graphs_;
  std::map<std::string, Entry> entries_;
  std::vector<std::pair<const Module*, const Need*>> unfound_;  // each with its importer
  std::vector<std::string> warnings_;
};

}  // namespace dlgraft::inspect
