#include "loader/pe/page_plan.h"

#include <algorithm>

#include "pe/format.h"

namespace dlgraft::loader {
namespace {

// ARM64 code finds its data by 4 KB page, so no image can be moved by less.
constexpr size_t windows_page_size = 4096;

bool mixes_code_and_data(const std::vector<PageRun>& runs) {
  return std::any_of(runs.begin(), runs.end(),
                     [](const PageRun& run) { return run.protection.write && run.protection.execute; });
}

// Extends the plan to `end`. If the last page so far is wanted again, it gains the rights.
void cover(std::vector<PageRun>& runs, uint64_t start, uint64_t end, os::Protection protection) {
  const auto add = [&](uint64_t from, uint64_t to, os::Protection rights) {
    if (from >= to) return;
    if (runs.empty() || runs.back().protection != rights) runs.push_back({from, 0, rights});
    runs.back().size = to - runs.back().offset;
  };
  const uint64_t covered = runs.empty() ? 0 : runs.back().offset + runs.back().size;
  if (start < covered) {
    os::Protection shared = runs.back().protection;
    shared.write = shared.write || protection.write;
    shared.execute = shared.execute || protection.execute;
    runs.back().size = start - runs.back().offset;
    if (runs.back().size == 0) runs.pop_back();
    add(start, covered, shared);
  }
  add(covered, start, os::read_only);
  add(std::max(start, covered), end, protection);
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

}  // namespace dlgraft::loader
