// At the first load, none of the loader's code has run in this process, and fetching it a line at a time as it runs
// would take a fifth of a small load. These fetch it in one go. They do nothing in a link that has not gathered it.
#pragma once

namespace dlgraft::loader {

void prefetch_code_of_a_load();
// What a load from a prepared image runs besides.
void prefetch_code_of_a_replay();

}  // namespace dlgraft::loader
