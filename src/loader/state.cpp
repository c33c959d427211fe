#include "loader/state.h"

namespace dlgraft::loader {

State::Tables::Tables() {
  plain_policies[false].run_code = false;
  for (const BackendEntry& entry : linked_backends()) {
    backends[static_cast<size_t>(entry.format)].reset(entry.create());
  }
}

State::Tables& State::make_tables() {
  auto made = std::make_unique<Tables>();
  Tables* earlier = nullptr;
  return tables_.compare_exchange_strong(earlier, made.get()) ? *made.release() : *earlier;
}

void State::for_each_backend(FunctionRef<void(Backend&)> visit) {
  if (!has_tables()) return;
  for (const auto& backend : tables().backends) {
    if (backend) visit(*backend);
  }
}

Backend* Backend::of(link::Format format) { return state.tables().backends[static_cast<size_t>(format)].get(); }

SharedPolicy plain_policy(bool run_code) { return {SharedPolicy(), &state.tables().plain_policies[run_code]}; }

}  // namespace dlgraft::loader
