// How the command gets work done inside another program. It preloads a library, which takes the place of the program's
// main function.
#pragma once

namespace dlgraft::cli {

// The work's words are in the environment, each under this name and its index. Were they the program's arguments, a
// program that ignored the library would act on them.
inline constexpr char hosted_word_variable[] = "DLGRAFT_HOSTED_WORD_";

// Each such library defines it. It gives the exit status.
int hosted_main(int count, char** words);

}  // namespace dlgraft::cli
