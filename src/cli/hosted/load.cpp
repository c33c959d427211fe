#include "cli/commands.h"
#include "cli/execute.h"
#include "cli/hosted/start.h"

int dlgraft::cli::hosted_main(int count, char** words) {
  return execute_hosted(load_command(), {words, words + count});
}
