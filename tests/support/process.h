#pragma once

#include <ostream>
#include <string>
#include <vector>

namespace dlgraft::test {

struct Finished {
  int status = 0;  // the exit status, or 128 plus the signal
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Finished& finished);

struct RunSettings {
  std::vector<std::string> environment = {};  // NAME=value, added to this process's
  std::string input = {};
  unsigned timeout_seconds = 120;  // then it dies of SIGALRM
};

// For what fork has returned. Gives a status as Finished has it.
int wait_for(int child);

// Runs a program of this machine, sought on PATH.
Finished run(const std::vector<std::string>& command, const RunSettings& settings = {});
// Runs a program built for the architecture under test, through the emulator if there is one.
Finished run_built(const std::vector<std::string>& command, const RunSettings& settings = {});
// Runs the dlgraft command.
Finished run_dlgraft(std::vector<std::string> arguments, const RunSettings& settings = {});

// The words that start the emulator, or none.
std::vector<std::string> emulator();
bool is_emulated();

// Zero if malloc keeps no count.
size_t heap_bytes_in_use();

// "r-xp", as the kernel lists the mapping that holds `address`.
std::string protection_at(const void* address);
// Of the mapping that holds `address`, the KiB that no file backs.
size_t private_kib_at(const void* address);

}  // namespace dlgraft::test
