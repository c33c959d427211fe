// Prefetches dlgraft's own code. At the first load none of it is in the cache, and fetching it a line at a time as it
// runs would take a fifth of a small load. These do nothing unless the link has gathered that code
// (src/build/first_load.mk).
#pragma once

namespace dlgraft::loader {

void prefetch_code_of_a_load();
// The further code that a load from a prepared image runs.
void prefetch_code_of_a_replay();

}  // namespace dlgraft::loader
