// Random dependency graphs, opened and closed in random ways, must bind, initialise and finalise as under glibc.
#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "elf/host.h"
#include "glibc/scenario.h"
#include "glibc/synthetic.h"

namespace dlgraft::test {
namespace {

constexpr unsigned most_libraries = 8;
constexpr unsigned symbol_count = 6;
constexpr unsigned step_count = 12;

template <char Sign, size_t... Numbers>
constexpr auto routines_that_note(std::index_sequence<Numbers...>) {
  return std::array{+[] { host_note(std::string{Sign, '0' + Numbers}.c_str()); }...};
}
constexpr auto initializers = routines_that_note<'+'>(std::make_index_sequence<most_libraries>());
constexpr auto finalizers = routines_that_note<'-'>(std::make_index_sequence<most_libraries>());

std::string symbol_name(unsigned symbol) { return "symbol" + std::to_string(symbol); }
std::string slot_name(unsigned library, unsigned symbol) {
  return "slot" + std::to_string(library) + "_" + std::to_string(symbol);
}

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  unsigned below(size_t limit) { return static_cast<unsigned>(engine_() % limit); }
  bool one_in(unsigned count) { return below(count) == 0; }

 private:
  std::mt19937 engine_;
};

// Library N is the file "N". Each symbol's text is the name of the library that defines it.
class Graph {
 public:
  explicit Graph(unsigned seed) : dice_(seed), size_(2 + dice_.below(most_libraries - 1)), has_cycles_(seed % 2 != 0) {
    for (unsigned number = 0; number < size_; ++number) write_library(number);
  }

  const std::string& description() const { return description_; }

  // All that can be seen of a run of random steps. The steps are the same each time.
  std::string trace(const Loader& loader) const {
    const std::string file = folder_ / loader.name;
    const int status = status_of_child([&] {
      write_file(file, run_steps(loader));
      return 0;
    });
    return status == 0 ? read_file(file) : "status " + std::to_string(status);
  }

 private:
  void write_library(unsigned number) {
    const std::string name = std::to_string(number);
    SyntheticLibrary library(name);
    library.with_name(DT_RUNPATH, "$ORIGIN").with_routines(initializers[number], finalizers[number]);
    if (dice_.one_in(4)) library.with_sysv_hash();
    description_ += name + " needs";
    for (unsigned edges = dice_.below(4); edges != 0; --edges) {
      const unsigned needed = dice_.below(size_);
      if (needed <= number && !has_cycles_) continue;
      library.needs(std::to_string(needed));
      if (needed != number) edges_.emplace_back(number, needed);
      description_ += " " + std::to_string(needed);
    }
    if (dice_.one_in(12)) library.with_tag(DT_SYMBOLIC, 0);
    for (unsigned symbol = 0; symbol < symbol_count; ++symbol) {
      if (dice_.one_in(4)) library.defines(symbol_name(symbol), name, dice_.one_in(3) ? STB_WEAK : STB_GLOBAL);
      // Now and then a reference is not weak, so that some loads fail.
      if (dice_.one_in(3))
        library.refers(slot_name(number, symbol), symbol_name(symbol), dice_.one_in(10) ? STB_GLOBAL : STB_WEAK);
    }
    description_ += "\n";
    library.write(folder_);
  }

  std::string run_steps(const Loader& loader) const {
    Dice dice = dice_;
    std::vector<void*> handles;
    std::string trace;
    for (unsigned step = 0; step < step_count || !handles.empty(); ++step) {
      if (step >= step_count || (!handles.empty() && dice.one_in(3))) {
        const unsigned which = dice.below(handles.size());
        // A library that outlives its user without ever having been opened forgets its indirect dependencies, in glibc.
        for (unsigned library = 0; library < size_; ++library) loader.is_loaded(folder_ / std::to_string(library));
        loader.close(handles[which]);
        handles.erase(handles.begin() + which);
        trace += "close #" + std::to_string(which) + ": " + summary_of_finalizers(take_notes(), loader) + "\n";
        continue;
      }
      const std::string name = std::to_string(dice.below(size_));
      const int scope = dice.one_in(3) ? RTLD_GLOBAL : RTLD_LOCAL;
      const int mode = RTLD_NOW | scope | (dice.one_in(6) ? RTLD_DEEPBIND : 0);
      void* const handle = loader.open((folder_ / name).c_str(), mode);
      trace += "open " + name + " in mode " + std::to_string(mode) + ": " + take_notes();
      trace += (handle ? bindings(loader, handle) : " failed") + "\n";
      if (handle != nullptr) handles.push_back(handle);
    }
    return trace;
  }

  // Which ran, and whether one ran after that of a library it needs. The order is otherwise free, and glibc's own
  // changes from release to release.
  std::string summary_of_finalizers(const std::string& notes, const Loader& loader) const {
    const auto place = [&](unsigned library) { return notes.find("-" + std::to_string(library)); };
    std::string summary;
    for (unsigned library = 0; library < size_; ++library) {
      if (place(library) != std::string::npos) summary += " -" + std::to_string(library);
    }
    const bool is_ordered = !has_cycles_ && (loader.is_dlgraft() || glibc_finalizes_users_first());
    for (const auto& [user, needed] : edges_) {
      if (is_ordered && place(user) != std::string::npos && place(needed) < place(user)) summary += " out of order";
    }
    return summary + " in " + std::to_string(std::ranges::count(notes, '-')) + " calls";
  }

  std::string bindings(const Loader& loader, void* handle) const {
    std::string text;
    const auto show = [&](const std::string& name, const void* definition) {
      text += " " + name + "=" + (definition ? static_cast<const char*>(definition) : "none");
    };
    for (unsigned symbol = 0; symbol < symbol_count; ++symbol) {
      show(symbol_name(symbol), loader.find(handle, symbol_name(symbol).c_str()));
      for (unsigned library = 0; library < size_; ++library) {
        const std::string name = slot_name(library, symbol);
        if (void* slot = loader.find(handle, name.c_str())) show(name, *static_cast<void**>(slot));
      }
    }
    return text;
  }

  TemporaryFolder folder_;
  Dice dice_;
  unsigned size_;
  bool has_cycles_;
  std::vector<std::pair<unsigned, unsigned>> edges_;
  std::string description_;
};

TEST(RandomGraphs, BindInitializeAndFinalizeAsUnderGlibc) {
  const char* const setting = std::getenv("DLGRAFT_TEST_GRAPHS");
  const auto count = static_cast<unsigned>(setting ? std::atoi(setting) : is_emulated() ? 12 : 300);
  for (unsigned seed = 1; seed <= count; ++seed) {
    const Graph graph(seed);
    const std::string expected = graph.trace(System::loader);
    ASSERT_TRUE(expected.starts_with("open ")) << expected;
    ASSERT_EQ(graph.trace(Dlgraft::loader), expected) << "seed " << seed << "\n" << graph.description();
  }
}

}  // namespace
}  // namespace dlgraft::test
