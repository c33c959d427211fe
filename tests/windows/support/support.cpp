// tests/support, and main, for a Windows program.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/files.h"
#include "support/process.h"
#include "windows/support/system.h"

namespace dlgraft::test {
namespace {

std::filesystem::path native_path(const std::string& path) { return wide(path); }

}  // namespace

std::string source_path(std::string_view relative) { return DLGRAFT_SOURCE_DIR "/" + std::string(relative); }
std::string output_path(std::string_view relative) { return DLGRAFT_OUTPUT_DIR "/" + std::string(relative); }
std::string fixture_path(std::string_view relative) { return output_path("fixtures/") + std::string(relative); }

std::string read_file(const std::string& path) {
  std::ifstream file(native_path(path), std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

TemporaryFolder::TemporaryFolder() {
  static int count = 0;
  path_ = output_path("tests/scratch-" + std::to_string(GetTickCount64()) + "-" +
                      std::to_string(GetCurrentProcessId()) + "-" + std::to_string(++count));
  std::filesystem::create_directories(native_path(path_));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(native_path(path_), ignored);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view contents) const {
  std::string path = *this / name;
  std::filesystem::create_directories(native_path(path).parent_path());
  std::ofstream file(native_path(path), std::ios::binary);
  if (!(file << contents << std::flush)) throw std::runtime_error("cannot write " + path);
  return path;
}

std::ostream& operator<<(std::ostream& stream, const Finished& finished) {
  return stream << "status " << finished.status << "\n" << finished.out;
}

// The program of that name beside this one. Its errors go with its output.
Finished run_built(const std::vector<std::string>& command, const RunSettings& /*settings*/) {
  const std::filesystem::path own = path_of_module(nullptr);
  std::wstring line = L"\"" + (own.parent_path() / native_path(command[0]).filename()).wstring() + L".exe\"";
  for (size_t index = 1; index < command.size(); ++index) line += L" \"" + wide(command[index]) + L"\"";
  const TemporaryFolder folder;
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdOutput = start.hStdError =
      CreateFileW(wide(folder / "out").c_str(), GENERIC_WRITE, FILE_SHARE_READ, &inherited, CREATE_NEW, 0, nullptr);
  PROCESS_INFORMATION child;
  if (!CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &start, &child)) {
    throw std::runtime_error("cannot run " + command[0]);
  }
  DWORD status = 0;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &status);
  for (const HANDLE handle : {child.hProcess, child.hThread, start.hStdOutput}) CloseHandle(handle);
  return {static_cast<int>(status), read_file(folder / "out"), ""};
}

bool is_emulated() { return false; }

std::string protection_at(const void* address) {
  MEMORY_BASIC_INFORMATION region;
  if (VirtualQuery(address, &region, sizeof region) == 0) return "none";
  if (region.Protect == PAGE_READWRITE || region.Protect == PAGE_WRITECOPY) return "rw-p";
  return region.Protect == PAGE_EXECUTE_READ ? "r-xp" : region.Protect == PAGE_READONLY ? "r--p" : "other";
}

}  // namespace dlgraft::test

int main(int argc, char** argv) {
  // In place of Wine's debugger.
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS* exception) -> LONG {
    std::fprintf(stderr, "unhandled exception %#lx, says the process's filter\n",
                 exception->ExceptionRecord->ExceptionCode);
    std::fflush(nullptr);
    return TerminateProcess(GetCurrentProcess(), 99);
  });
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
