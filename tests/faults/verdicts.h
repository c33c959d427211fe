// A load and `dlgraft check` must agree about any image, and a load must refuse before it runs any of its code.
#pragma once

#include <dlgraft/status.h>

#include <string>
#include <vector>

namespace dlgraft::test {

struct Verdicts {
  dlgraft_status load;
  std::string disagreement;  // empty if there is none
};

// Loads the file without its code, and checks it. If the load is refused, it is tried again with the code allowed to
// run, which must change nothing. An IFUNC resolver that ran all the same would end the process, if it is the one of
// faults/libtrapping.so. Dependencies are sought in `folders`.
Verdicts compare_verdicts(const std::string& path, const std::vector<std::string>& folders);

// What `dlgraft check` has against the file, an error on each line.
std::string errors_of_check(const std::string& path, const std::vector<std::string>& folders);

}  // namespace dlgraft::test
