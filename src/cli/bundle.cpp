#include "cli/bundle_writer.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/offline.h"
#include "cli/output.h"

namespace dlgraft::cli {
namespace {

void print_contents(const inspect::BundleContents& contents) {
  Table table({{"Entry"}, {"Size", Table::Align::right}, {"From"}});
  for (const auto& [name, entry] : contents.entries()) {
    if (entry.link_target.empty()) {
      table.add({printable(name), size_text(entry.library->file_bytes().size()), printable(entry.library->path())});
    } else {
      table.add({printable(name), "", concat("a link to ", Untrusted{entry.link_target})});
    }
  }
  table.print();
}

void print_contents_as_json(const std::string& path, const inspect::BundleContents& contents) {
  print_report(true, [&](JsonWriter& json) {
    json.field("path", path);
    json.array("entries", [&] {
      for (const auto& named : contents.entries()) {
        json.object([&] {
          json.field("name", named.first);
          json.field("source", named.second.library->path());
          json.field("size", named.second.library->file_bytes().size());
          json.field("link_to", unless_empty(named.second.link_target));
        });
      }
    });
  });
}

Result<int> run_bundle(const Arguments& arguments) {
  const std::string path = arguments.value("--output");
  if (path == "-") return bad_usage("a bundle cannot go to standard output; name a file");
  DLGRAFT_TRY_ASSIGN(const inspect::GraphOptions options, graph_options(arguments));
  DLGRAFT_TRY_ASSIGN(const auto contents, inspect::BundleContents::gather(arguments.values("LIB"), options));
  DLGRAFT_TRY(about(path, write_bundle(path, contents)));
  for (const std::string& warning : contents.warnings()) print_error(warning);
  arguments.has("--json") ? print_contents_as_json(path, contents) : print_contents(contents);
  return exit_success;
}

}  // namespace

Command bundle_command() {
  return {
      .name = "bundle",
      .summary = "Write a plugin and all that it needs as one ZIP file",
      .description =
          "Puts each library, with its dependencies apart from the C runtime and Windows, at the top of a ZIP "
          "file. A host loads it as FILE.zip!/LIB, and the rest are found beside it. Name the libraries that the "
          "plugin opens at run time as further operands. The libraries that the program of --host is linked to are "
          "left out.\n"
          "Entries are stored and aligned, so that a load maps them in place. The same libraries always give the "
          "same bytes. None of their code runs.",
      .parameters = with_options(option::for_reading & ~option::global, {library_operand(Occurs::at_least_once),
                                                                         {.name = "--output",
                                                                          .value = "FILE",
                                                                          .help = "The ZIP file to write",
                                                                          .occurs = Occurs::once,
                                                                          .completes = Completes::file,
                                                                          .short_name = "-o"}}),
      .examples = {{"dlgraft bundle libcurl.so.4 -o curl.zip", "Pack libcurl, to load as curl.zip!/libcurl.so.4"},
                   {"dlgraft bundle ./app.so codecs/*.so -o app.zip", "Pack a plugin with the modules that it opens"}},
      .run = run_bundle};
}

}  // namespace dlgraft::cli
