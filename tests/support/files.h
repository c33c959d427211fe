#pragma once

#include <string>
#include <string_view>

namespace dlgraft::test {

// Absolute paths below the checkout, the build's output folder, and its built fixtures.
std::string source_path(std::string_view relative);
std::string output_path(std::string_view relative);
std::string fixture_path(std::string_view relative);

// These throw on failure.
// The file name of one of the system's libraries, whose version differs between releases: "libLLVM*.so.*".
std::string system_library(std::string_view pattern);
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view contents);

// An empty folder that goes, with its contents, at the end of the test.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }
  // Makes a new file, and the folders above it. Returns its path.
  std::string write(std::string_view name, std::string_view contents) const;

 private:
  std::string path_;
};

}  // namespace dlgraft::test
