#include <dlgraft/windows.h>

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "cli/phases.h"
#include "os/process.h"

namespace dlgraft::cli {
namespace {

struct Member {
  dlgraft_library* library;
  bool is_new;  // this load mapped it

  uint64_t ns_in(size_t phase) const {
    return is_new ? dlgraft_library_phase_ns(library, static_cast<dlgraft_phase>(phase)) : 0;
  }
};

struct Load {
  std::string name;
  Result<Library> library;
  uint64_t total_ns = 0;
  std::vector<Member> members = {};
};

Hex hex_of(const void* address) { return {address_of(address).value}; }

std::string access_of(const dlgraft_segment& segment) {
  return {segment.readable ? 'r' : '-', segment.writable ? 'w' : '-', segment.executable ? 'x' : '-'};
}

std::string_view origin_of(const dlgraft_library* library) {
  switch (dlgraft_library_origin(library)) {
    case DLGRAFT_ORIGIN_MEMORY:
      return "memory";
    case DLGRAFT_ORIGIN_PREPARED:
      return "prepared";
    case DLGRAFT_ORIGIN_HOST:
      return "host";
    case DLGRAFT_ORIGIN_FILE:
      break;
  }
  return "file";
}

std::vector<dlgraft_missing_import> missing_imports_of(const Load& load) {
  std::vector<dlgraft_missing_import> imports;
  const auto add = [](const dlgraft_missing_import* import, void* list) {
    static_cast<decltype(imports)*>(list)->push_back(*import);
    return true;
  };
  if (load.library) dlgraft_list_missing_imports(load.library->get(), add, &imports);
  return imports;
}

void print_places(const Load& load) {
  Table table({{"Address"}, {"Size", Table::Align::right}, {"From"}, {"Library"}});
  for (const auto& [library, is_new] : load.members) {
    const bool is_earlier = !is_new && dlgraft_library_origin(library) != DLGRAFT_ORIGIN_HOST;
    table.add({concat(hex_of(dlgraft_library_base(library))), size_text(dlgraft_library_size(library)),
               std::string(is_earlier ? "earlier" : origin_of(library)),
               styled(printable(dlgraft_library_path(library)), is_new ? Style::plain : Style::dim)});
    if (!is_new || library != load.library->get()) continue;
    for (const dlgraft_segment& segment : segments_of(library)) {
      table.add({concat("  ", hex_of(segment.address)), size_text(segment.size), "", "  " + access_of(segment)});
    }
  }
  table.print("  ");
}

void print_times(const Load& load) {
  std::vector<Table::Column> columns;
  for (const std::string_view name : phase_names) {
    std::string& title = columns.emplace_back(Table::Column{std::string(name), Table::Align::right}).title;
    title[0] = static_cast<char>(std::toupper(title[0]));
  }
  columns.push_back({"Library"});
  Table table(std::move(columns));
  const auto add_row = [&](std::span<const Member> members, std::string label) {
    std::vector<std::string> cells;
    for (size_t phase = 0; phase < phase_names.size(); ++phase) {
      uint64_t sum = 0;
      for (const Member& member : members) sum += member.ns_in(phase);
      cells.push_back(duration_text(sum));
    }
    cells.push_back(std::move(label));
    table.add(std::move(cells));
  };
  for (const Member& member : load.members) {
    if (member.is_new) add_row({&member, 1}, printable(dlgraft_library_name(member.library)));
  }
  if (std::ranges::count_if(load.members, &Member::is_new) > 1) add_row(load.members, styled("all", Style::bold));
  table.print("  ");
}

void print_load(const Load& load) {
  const auto mapped = static_cast<size_t>(std::ranges::count_if(load.members, &Member::is_new));
  print(styled(printable(load.name), Style::bold), ": mapped ", counted(mapped, "library", "libraries"), " in ",
        duration_text(load.total_ns), "\n\n");
  print_places(load);
  if (mapped != 0) {
    print("\n");
    print_times(load);
  }
  if (const size_t missing = missing_imports_of(load).size(); missing != 0) {
    print("\n  ", styled(counted(missing, "import"), Style::yellow), " would be fatal to call; see `dlgraft check`.\n");
  }
}

void write_member(JsonWriter& json, const Member& member) {
  dlgraft_library* const library = member.library;
  json.field("name", dlgraft_library_name(library));
  json.field("path", dlgraft_library_path(library));
  json.field("format", dlgraft_library_format(library) == DLGRAFT_FORMAT_PE ? "pe" : "elf");
  json.field("origin", origin_of(library));
  json.field("mapped", member.is_new);
  json.field("base", hex_of(dlgraft_library_base(library)));
  json.field("size", dlgraft_library_size(library));
  json.array("segments", [&] {
    for (const dlgraft_segment& segment : segments_of(library)) {
      json.object([&] {
        json.field("address", hex_of(segment.address));
        json.field("size", segment.size);
        json.field("access", access_of(segment));
      });
    }
  });
  json.object("phases_ns", [&] {
    for (size_t phase = 0; phase < phase_names.size(); ++phase) json.field(phase_names[phase], member.ns_in(phase));
  });
}

void write_load(JsonWriter& json, const Load& load) {
  json.field("name", load.name);
  json.field("error", load.library ? std::nullopt : std::optional(load.library.error()));
  json.field("total_ns", load.total_ns);
  json.array("libraries", [&] {
    for (const Member& member : load.members) json.object([&] { write_member(json, member); });
  });
  json.array("missing_imports", [&] {
    for (const dlgraft_missing_import& import : missing_imports_of(load)) {
      json.object([&] {
        json.field("importer", import.importer);
        json.field("library", import.dll);
        json.field("name", import.name);
      });
    }
  });
}

Result<int> run_load(const Arguments& arguments) {
  const Loader loader = Loader::from(arguments);
  DLGRAFT_TRY_ASSIGN(const std::vector<Library> globals, loader.load_globals(arguments));
  std::unordered_set<const dlgraft_library*> seen;
  for (const Library& global : globals) {
    for (const dlgraft_library* library : group_of(global.get())) seen.insert(library);
  }
  std::vector<Load> loads;
  bool is_first = true;
  bool all_loaded = true;
  for (const std::string& name : arguments.values("LIB")) {
    const uint64_t start = os::monotonic_ns();
    Load& load = loads.emplace_back(Load{name, loader.load(name), os::monotonic_ns() - start});
    if (!load.library) {
      print_error(load.library.error().message);
      all_loaded = false;
      continue;
    }
    for (dlgraft_library* library : group_of(load.library->get())) {
      const bool is_unseen = seen.insert(library).second;
      load.members.push_back({library, is_unseen && dlgraft_library_origin(library) != DLGRAFT_ORIGIN_HOST});
    }
    if (arguments.has("--json")) continue;
    print(std::exchange(is_first, false) ? "" : "\n");
    print_load(load);
    flush_output();  // the next library's code may never return
  }
  if (arguments.has("--json")) {
    print_report(all_loaded, [&](JsonWriter& json) {
      json.array("loads", [&] {
        for (const Load& load : loads) json.object([&] { write_load(json, load); });
      });
    });
    flush_output();
  }
  while (!loads.empty()) loads.pop_back();
  return all_loaded ? exit_success : exit_failure;
}

}  // namespace

Command load_command() {
  return {
      .name = "load",
      .summary = "Load libraries, and show what was mapped where and how long it took",
      .description =
          "Loads each library in turn into one new namespace, and runs its initialisers. Shows where it and its "
          "dependencies lie, and the time of each phase. A library that fails is reported, and the rest still load.\n"
          "With --host they go into that program's default namespace. Its initialisers run, and its main function does "
          "not.",
      .parameters = with_options(option::for_loading | option::log_missing,
                                 {loaded_operand(Occurs::at_least_once),
                                  {.name = "--no-run", .help = "Run no initialiser, finaliser or IFUNC resolver"}}),
      .examples = {{"dlgraft load libsqlite3.so.0", "Load SQLite, and show where and how fast"},
                   {"dlgraft load ./plugin.so --allow 'mem*' --allow strlen",
                    "Load a plugin only if it imports nothing else from the host"},
                   {"dlgraft load ./plugin.so --host ./app", "Load a plugin that imports from app"},
                   {"unzip -p plugins.zip codec.so | dlgraft load -", "Load from a pipe, with no file"}},
      .run = run_load,
      .hosted_library = "lib/dlgraft/libdlgraft-load.so",
      .restarts_for_static_tls = true};
}

}  // namespace dlgraft::cli
