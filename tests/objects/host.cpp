#include "objects/host.h"

#include <stdexcept>

#include "support/process.h"

namespace {
std::string& notes() {
  static auto& text = *new std::string;  // a library that a failed test has left is finalised at the exit
  return text;
}
}  // namespace

extern "C" {
void host_note(const char* event) { notes() += (notes().empty() ? "" : " ") + std::string(event); }
int host_twice(int value) { return 2 * value; }
int host_rival() { return -6; }
int host_value = 0;
[[gnu::tls_model("local-exec")]] thread_local int host_tls = 0;
}

namespace dlgraft::test {

std::string take_notes() { return std::exchange(notes(), {}); }

testing::AssertionResult is_refused(const Result<Library>& load, dlgraft_status status,
                                    const std::vector<std::string>& parts) {
  if (load) return testing::AssertionFailure() << "it loads";
  if (load.code() != status) return testing::AssertionFailure() << load.code() << ": " << load.error().message();
  for (const std::string& part : parts) {
    if (auto found = contains(load.error().message(), part); !found) return found;
  }
  return testing::AssertionSuccess();
}

std::string make_archive(const TemporaryFolder& folder, const std::vector<std::pair<std::string, std::string>>& members,
                         const std::vector<std::string>& options) {
  std::vector<std::string> command{"llvm-ar"};
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(), {"qc", folder / "made.a"});
  for (const auto& [name, fixture] : members) command.push_back(folder.write(name, read_file(object_path(fixture))));
  const Finished finished = run(command);
  if (finished.status != 0) throw std::runtime_error(finished.err);
  return folder / "made.a";
}

}  // namespace dlgraft::test
