#pragma once

#include "command/command.h"

namespace dlgraft::test {

inline const std::string python = "/usr/bin/python3";
inline const std::string opener = fixture_path("run/opener");
inline const std::string plugin = fixture_path("run/libplugin.so");
// The client imports from the host, or else from the library.
inline const std::string client = fixture_path("run/libclient.so");
inline const std::string service_host = fixture_path("run/service_host");
inline const std::string service_library = fixture_path("run/libservice.so");

// What the jq `filter` makes of the array of all the lines.
inline std::string query_lines(const std::string& lines, const std::string& filter) {
  const Finished filtered = run({"jq", "-jcs", filter}, {.input = lines});
  EXPECT_EQ(filtered.status, 0) << filtered << lines;
  return filtered.out;
}

}  // namespace dlgraft::test
