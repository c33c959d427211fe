// Starting other programs, for the command.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"

namespace dlgraft::os {

// The first word is sought on PATH. It returns only if that fails. `environment` is as for a Launch.
Error replace_process(const std::vector<std::string>& command, const std::vector<std::string>& environment = {});
// Whether running the file would grant any.
bool has_capabilities(const File& program);

struct Ended {
  int status = 0;  // the exit status, or 128 plus the signal
  std::string output;
  bool is_timed_out = false;  // and so it was killed
};

struct Launch {
  std::vector<std::string> environment = {};  // NAME=value, in place of this process's for those names
  std::optional<std::chrono::milliseconds> time_limit = {};
  bool discards_errors = false;  // its standard error
};

// The program writes its results to this descriptor, so that whatever else it prints cannot mix with them.
inline constexpr int results_descriptor = 3;
// Its standard output is thrown away.
Result<Ended> run_for_results(const std::vector<std::string>& command, const Launch& launch = {});

// Where the kernel agrees: pages that some process has mapped stay.
void drop_from_page_cache(const char* path);
// Empty, and for this user alone.
Result<std::string> make_temporary_directory();

}  // namespace dlgraft::os
