#include "cli/probe/probe.h"

#include "cli/hosted/start.h"

int dlgraft::cli::hosted_main(int count, char** words) { return probe::run(count, words); }
