// What the parts of check() share.
#pragma once

#include "inspect/check.h"
#include "link/group_linker.h"

namespace dlgraft::inspect {

class Findings {
 public:
  // The error names its file already.
  void add(const Module& module, std::string_view subject, Error error) {
    all_.push_back({error.code, std::string(module.path()), std::string(subject), std::move(error.message)});
  }
  // Says whether the step succeeded. Its error gives only the cause.
  template <typename T>
  bool passes(const Module& module, Result<T> step) {
    if (!step) add(module, {}, step.take_error().about(module.path()));
    return static_cast<bool>(step);
  }
  // `import` is printable, and says who needs it.
  void deny(const Module& importer, std::string_view subject, std::string_view import) {
    add(importer, subject, fail(DLGRAFT_ERROR_IMPORT_DENIED, "not on the allow-list: ", import));
  }
  template <typename... Pieces>
  Finding& warn(Warning warning, const Module& module, std::string_view subject, const Pieces&... pieces) {
    all_.push_back(
        {warning, std::string(module.path()), std::string(subject), concat(Untrusted{module.path()}, ": ", pieces...)});
    return all_.back();
  }

  void note_bridged(const Module& module, std::vector<std::string> symbols);

  std::vector<Finding> take() { return std::move(all_); }

 private:
  std::vector<Finding> all_;
};

// For each module that the load would map, of either format: its mount, and the libraries that it can do without.
void check_file(const Graph& graph, const Module& module, Findings& findings);

// These two link the graph as a load does, without the commit. The first relocates the ELF images in place.
void check_elf(Graph& graph, uint64_t added_static_tls, Findings& findings);
void check_dlls(Graph& graph, Findings& findings);

// For members that have been linked. `added_room` is what the host has beyond its reserve.
void check_static_tls(const Graph& graph, std::span<const link::GroupLinker::Member> members, uint64_t added_room,
                      Findings& findings);

}  // namespace dlgraft::inspect
