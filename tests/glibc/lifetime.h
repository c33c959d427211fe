// The libraries of the scenarios about initialisers, finalisers and unloading.
#pragma once

#include <functional>
#include "elf/host.h"
#include "glibc/scenario.h"
#include "glibc/synthetic.h"

namespace dlgraft::test {

inline std::string unloading(const std::string& name) { return elf_fixture("unloading/lib" + name + ".so"); }

// A library that notes +X when it is initialised, and -X when it is finalised.
template <char Name>
SyntheticLibrary noted() {
  return SyntheticLibrary({Name})
      .with_name(DT_RUNPATH, "$ORIGIN")
      .with_routines(
          [] {
            host_note(std::string{'+', Name}.c_str());
          },
          [] {
            host_note(std::string{'-', Name}.c_str());
          });
}

// A library whose initialiser and finaliser do what a scenario gives them to do.
inline std::function<void()> on_initialize;
inline std::function<void()> on_finalize;
inline SyntheticLibrary hooked() {
  return SyntheticLibrary("libhooked.so")
      .with_name(DT_RUNPATH, "$ORIGIN")
      .defines("name", "hooked")
      .with_routines([] { on_initialize ? on_initialize() : void(); }, [] { on_finalize ? on_finalize() : void(); });
}

}  // namespace dlgraft::test
