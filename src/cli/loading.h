// What the commands that load a library into this process have in common. They use only the public interface.
#pragma once

#include <dlgraft/dlgraft.h>

#include <memory>

#include "cli/options.h"

namespace dlgraft::cli {

using Library = std::unique_ptr<dlgraft_library, void (*)(dlgraft_library*)>;

// Loads into a namespace of its own, so that the command's own libraries, such as zlib, are mapped afresh. Inside the
// program of --host it loads into the default one, unless --namespace is given.
class Loader {
 public:
  // From the options for loading, --log-missing and --no-run.
  static Loader from(const Arguments& arguments);

  // "-" is standard input.
  Result<Library> load(const std::string& name) const;
  // Those of --global, each promoted before the next is loaded.
  Result<std::vector<Library>> load_globals(const Arguments& arguments) const;

 private:
  std::unique_ptr<dlgraft_options, void (*)(dlgraft_options*)> options_{dlgraft_options_new(), dlgraft_options_free};
};

Parameter loaded_operand(Occurs occurs);

// Frees `error`.
Error take(dlgraft_error* error);

// The library, then all that it needs. They last as long as it does.
std::vector<dlgraft_library*> group_of(dlgraft_library* library);
std::vector<dlgraft_segment> segments_of(dlgraft_library* library);

}  // namespace dlgraft::cli
