#include "cli/probe/probe.h"

int main(int count, char** words) { return dlgraft::probe::run(count - 1, words + 1); }
