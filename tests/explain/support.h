#pragma once

#include <string>
#include <vector>

#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {

inline constexpr const char* machines[] = {"x86_64", "aarch64"};

inline std::string explained(const std::string& machine, const std::string& name) {
  return fixture_path("explain/" + machine + "/" + name);
}

inline Finished run_explain(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "explain");
  return run_dlgraft(std::move(arguments));
}

// The output of a run that must succeed.
inline std::string explain(const std::vector<std::string>& arguments) {
  const Finished finished = run_explain(arguments);
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_EQ(finished.err, "");
  return finished.out;
}

}  // namespace dlgraft::test
