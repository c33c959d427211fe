#include "faults/verdicts.h"

#include <dlgraft/dlgraft.h>

#include "inspect/check.h"

namespace dlgraft::test {
namespace {

struct LoadOutcome {
  dlgraft_status status;
  std::string message;
  bool is_another_file;  // its soname has led to the system's copy
};

LoadOutcome try_load(const std::string& path, const std::vector<std::string>& folders, bool runs_code) {
  dlgraft_options* options = dlgraft_options_new();
  dlgraft_namespace* space = dlgraft_namespace_new();
  dlgraft_options_set_namespace(options, space);
  dlgraft_options_set_run_code(options, runs_code);
  for (const std::string& folder : folders) dlgraft_options_add_search_path(options, folder.c_str());
  dlgraft_error* error = nullptr;
  dlgraft_library* library = dlgraft_load_library(path.c_str(), options, &error);
  LoadOutcome outcome{dlgraft_error_code(error), dlgraft_error_message(error),
                      library != nullptr && dlgraft_library_path(library) != path};
  dlgraft_error_free(error);
  dlgraft_free_library(library);
  dlgraft_options_free(options);
  dlgraft_namespace_free(space);
  return outcome;
}

// No report can know how much memory and static TLS a process has left, or where its images and their TLS will lie.
bool depends_on_the_process(dlgraft_status status, std::string_view message) {
  const auto says = [&](std::string_view part) { return message.find(part) != std::string_view::npos; };
  return status == DLGRAFT_ERROR_OUT_OF_MEMORY || status == DLGRAFT_ERROR_STATIC_TLS || says("cannot hold") ||
         says("is not free") || says("leaves the offset to the loader") ||
         (says("the distance is") && says("which reaches any address"));
}

// Then addresses may be written over its tables, and be read back as offsets and indexes.
bool may_relocate_its_tables(const std::string& path) {
  const auto source = link::Source::open(path);
  const auto module = source ? inspect::Module::read(*source, nullptr, link::Programs::refused) : source.error();
  if (!module || !(*module)->object) return false;
  const elf::Image& image = (*module)->object->image;
  const auto is_writable = [&](const elf::DynamicEntry& entry) {
    const bool is_table = entry.d_tag == elf::dt_rela || entry.d_tag == elf::dt_jmprel || entry.d_tag == elf::dt_relr;
    const elf::Segment* segment = is_table ? image.layout().segment_holding(LinkAddress(entry.d_val), 1) : nullptr;
    return segment != nullptr && segment->is_writable();
  };
  return image.dynamic().has_text_relocations() || image.writable_tables().size() > 1 ||
         std::ranges::any_of(image.dynamic().entries, is_writable);
}

}  // namespace

std::string errors_of_check(const std::string& path, const std::vector<std::string>& folders) {
  std::string errors;
  for (const inspect::Finding& finding : inspect::check(path, {.search_folders = folders})) {
    if (finding.is_error()) append(errors, "\n", finding.message);
  }
  return errors;
}

Verdicts compare_verdicts(const std::string& path, const std::vector<std::string>& folders) {
  const LoadOutcome inert = try_load(path, folders, false);
  if (inert.is_another_file || depends_on_the_process(inert.status, inert.message)) return {inert.status, {}};

  std::string errors;
  for (const inspect::Finding& finding : inspect::check(path, {.search_folders = folders})) {
    if (!finding.is_error()) break;
    if (depends_on_the_process(std::get<dlgraft_status>(finding.kind), finding.message)) return {inert.status, {}};
    append(errors, "\n", finding.message);
  }
  if (errors.empty() != (inert.status == DLGRAFT_OK)) {
    if (may_relocate_its_tables(path)) return {inert.status, {}};
    return {inert.status, errors.empty() ? "check passes, but the load says: " + inert.message
                                         : "the load succeeds, but check says: " + errors};
  }
  if (inert.status == DLGRAFT_OK || may_relocate_its_tables(path)) return {inert.status, {}};

  const LoadOutcome running = try_load(path, folders, true);
  if (running.status == inert.status) return {inert.status, {}};
  return {inert.status, concat("without its code: ", inert.message, "\nwith it: ", running.message)};
}

}  // namespace dlgraft::test
