// hot_reload: loads the plugin whose path is on each line of the input, in place of the one before.
#include <dlgraft/dlgraft.hpp>
#include <iostream>

#include "greeter.h"

using Greeter = dlgraft::Symbol<greeter_open_function>;

// In a namespace of its own, a new build meets nothing of the old one, nor of its dependencies.
static dlgraft::Result<Greeter> load_afresh(const std::string& path) {
  auto plugin = dlgraft::Library::load(path, dlgraft::Options().set_namespace(dlgraft::Namespace()));
  if (!plugin) return plugin.error();
  return plugin->symbol<greeter_open_function>("greeter_open");
}

int main() {
  Greeter current;
  for (std::string path; std::getline(std::cin, path);) {
    if (auto next = load_afresh(path)) {
      current = *next;  // the old build goes with the last copy of its symbol
    } else {
      std::cout << "keeping the old build: " << next.error().message() << '\n';
    }
    if (current) std::cout << current(2)->greeting() << std::endl;
  }
}
