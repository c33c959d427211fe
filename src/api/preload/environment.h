// How the command tells the preload library what to do. Children inherit all of it.
#pragma once

namespace dlgraft::preload {

inline constexpr char report_variable[] = "DLGRAFT_RUN_REPORT";  // "text" or "json"
// If it is set, the lines go to the reporter, which has the file, and not to standard error.
inline constexpr char report_file_variable[] = "DLGRAFT_RUN_REPORT_TO_FILE";
// The path and the inode of the pipe that takes notes for the reporter, and the id of the process that it waits for.
inline constexpr char notes_variable[] = "DLGRAFT_RUN_NOTES";
inline constexpr char notes_inode_variable[] = "DLGRAFT_RUN_NOTES_INODE";
inline constexpr char program_variable[] = "DLGRAFT_RUN_PROGRAM";
inline constexpr char cache_variable[] = "DLGRAFT_RUN_CACHE";
inline constexpr char search_variable[] = "DLGRAFT_RUN_SEARCH";    // a folder on each line
inline constexpr char memfd_variable[] = "DLGRAFT_RUN_MEMFD";      // for Policy::uses_memfd, if set
inline constexpr char bridge_variable[] = "DLGRAFT_RUN_BRIDGE";    // for Policy::bridges, if set
inline constexpr char provide_variable[] = "DLGRAFT_RUN_PROVIDE";  // a provided library on each line
// The allow-list. The first line is "only", so that a list may be empty. The globs follow, sorted, one on each line.
inline constexpr char allow_variable[] = "DLGRAFT_RUN_ALLOW";
// A library on each line. The program ends before its main function, once each has a prepared image.
inline constexpr char prepare_variable[] = "DLGRAFT_RUN_PREPARE";
inline constexpr char namespace_variable[] = "DLGRAFT_RUN_PREPARE_NAMESPACE";  // for loads into a new one, if set
inline constexpr char global_variable[] = "DLGRAFT_RUN_PREPARE_GLOBAL";  // on each line, a library to promote first

}  // namespace dlgraft::preload
