#include "support/files.h"

#include <glob.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace dlgraft::test {

std::string source_path(std::string_view relative) { return DLGRAFT_SOURCE_DIR "/" + std::string(relative); }
std::string output_path(std::string_view relative) { return DLGRAFT_OUTPUT_DIR "/" + std::string(relative); }
std::string fixture_path(std::string_view relative) { return output_path("fixtures/") + std::string(relative); }

std::string system_library(std::string_view pattern) {
  glob_t found{};
  glob(("/usr/lib/*-linux-gnu/" + std::string(pattern)).c_str(), 0, nullptr, &found);
  const std::string path = found.gl_pathc != 0 ? found.gl_pathv[0] : "";
  globfree(&found);
  if (path.empty()) throw std::runtime_error("the system has no " + std::string(pattern));
  return path.substr(path.rfind('/') + 1);
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

void write_file(const std::string& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << contents << std::flush)) throw std::runtime_error("cannot write " + path);
}

// Below the build's output, because the system's temporary folder may be mounted noexec.
TemporaryFolder::TemporaryFolder() : path_(output_path("tests/scratch-XXXXXX")) {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view contents) const {
  const std::filesystem::path path = *this / name;
  std::filesystem::create_directories(path.parent_path());
  std::filesystem::remove(path);  // it may be mapped
  write_file(path, contents);
  return path;
}

}  // namespace dlgraft::test
