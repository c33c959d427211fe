// What the parts of check() share.
#pragma once

#include "inspect/check.h"

namespace dlgraft::inspect {

class Findings {
 public:
  // The error names its file already.
  void add(const Module& module, std::string_view subject, Error error) {
    all_.push_back({error.code, module.path, std::string(subject), std::move(error.message)});
  }
  // Says whether the step succeeded. Its error gives only the cause.
  template <typename T>
  bool passes(const Module& module, Result<T> step) {
    if (!step) add(module, {}, step.take_error().about(module.path));
    return static_cast<bool>(step);
  }
  template <typename... Pieces>
  void warn(Warning warning, const Module& module, std::string_view subject, const Pieces&... pieces) {
    all_.push_back({warning, module.path, std::string(subject), concat(Untrusted{module.path}, ": ", pieces...)});
  }

  std::vector<Finding> take() { return std::move(all_); }

 private:
  std::vector<Finding> all_;
};

// Each takes the modules that the load would map. The first relocates them.
void check_elf(const Graph& graph, std::span<const Module* const> modules, Findings& findings);
void check_dlls(std::span<const Module* const> modules, Findings& findings);

}  // namespace dlgraft::inspect
