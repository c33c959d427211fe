#include "loader/pe/page_plan.h"

#include <algorithm>

namespace dlgraft::loader {
namespace {

bool mixes_code_and_data(const std::vector<PageRun>& runs) {
  return std::any_of(runs.begin(), runs.end(),
                     [](const PageRun& run) { return run.protection.write && run.protection.execute; });
}

// The pages must follow the last run.
void add(std::vector<PageRun>& runs, uint64_t start, uint64_t end, os::Protection protection) {
  if (start >= end) return;
  if (runs.empty() || runs.back().protection != protection) runs.push_back({start, 0, protection});
  runs.back().size = end - runs.back().offset;
}

// Extends the plan to `end`. If the last page so far is wanted again, it gains the rights.
void cover(std::vector<PageRun>& runs, uint64_t start, uint64_t end, os::Protection protection) {
  const uint64_t covered = runs.empty() ? 0 : runs.back().offset + runs.back().size;
  if (start < covered) {
    os::Protection shared = runs.back().protection;
    shared.write = shared.write || protection.write;
    shared.execute = shared.execute || protection.execute;
    runs.back().size = start - runs.back().offset;
    if (runs.back().size == 0) runs.pop_back();
    add(runs, start, covered, shared);
  }
  add(runs, covered, start, os::read_only);
  add(runs, std::max(start, covered), end, protection);
}

}  // namespace

size_t lead_in_for(const pe::Headers& headers, size_t page_size) {
  if (page_size <= windows_page_size || !headers.is_relocatable) return 0;
  for (size_t lead_in = 0; lead_in < page_size; lead_in += windows_page_size) {
    if (!mixes_code_and_data(plan_pages(headers, lead_in, page_size))) return lead_in;
  }
  return 0;
}

std::vector<PageRun> plan_pages(const pe::Headers& headers, size_t lead_in, size_t page_size) {
  std::vector<PageRun> runs;
  for (const pe::Section& section : headers.sections) {
    if (section.size == 0) continue;
    const uint64_t start = lead_in + section.address.value;
    cover(runs, align_down(start, page_size), align_up(start + section.size, page_size),
          {.read = true, .write = section.is_writable(), .execute = section.is_executable()});
  }
  const uint64_t end = align_up(lead_in + headers.image_size, page_size);
  cover(runs, end, end, os::read_only);
  return runs;
}

std::vector<PageRun> with_change(const std::vector<PageRun>& plan, const PageRun& change) {
  std::vector<PageRun> runs;
  for (const auto& [start, size, protection] : plan) {
    const uint64_t from = std::clamp(change.offset, start, start + size);
    const uint64_t to = std::clamp(change.offset + change.size, start, start + size);
    add(runs, start, from, protection);
    add(runs, from, to, change.protection);
    add(runs, to, start + size, protection);
  }
  return runs;
}

}  // namespace dlgraft::loader
