// How the command tells the preload library what to do. Children inherit all of it.
#pragma once

namespace dlgraft::preload {

inline constexpr char report_variable[] = "DLGRAFT_RUN_REPORT";  // "text" or "json"
inline constexpr char cache_variable[] = "DLGRAFT_RUN_CACHE";
inline constexpr char search_variable[] = "DLGRAFT_RUN_SEARCH";  // a folder on each line
// A library on each line. The program ends before its main function, once each has a prepared image.
inline constexpr char prepare_variable[] = "DLGRAFT_RUN_PREPARE";
inline constexpr char namespace_variable[] = "DLGRAFT_RUN_PREPARE_NAMESPACE";  // for loads into a new one, if set

}  // namespace dlgraft::preload
