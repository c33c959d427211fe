// glibc's loader as the reference, and where dlgraft departs from it.
#include <gnu/libc-version.h>

#include <cstring>
#include <stdexcept>

#include "glibc/scenario.h"

namespace dlgraft::test {
namespace {

struct Row {
  const char* subject;                // its first cell in the manual's table
  const char* glibc_since = nullptr;  // the release from which glibc does the same
};

Row row_of(Difference difference) {
  using enum Difference;
  switch (difference) {
    case absent_from_the_system_loaders_list:
      return {"The system's list of libraries"};
    case unique_symbols_do_not_pin:
      return {"GNU_UNIQUE symbols"};
    case unloads_when_the_last_thread_destructor_has_run:
      return {"A pending `thread_local` destructor"};
    case initializers_block_no_other_thread:
      return {"Initialisers and finalisers"};
    case child_of_fork_can_always_load:
      return {"`fork` during another thread's load or walk"};
    case stack_never_becomes_executable:
      return {"A library that asks for an executable stack"};
    case segments_need_no_page_alignment:
      return {"Segments aligned to less than a page"};
    case relr_needs_no_marker_version:
      return {"RELR without the version `GLIBC_ABI_DT_RELR`"};
    case more_relocation_types:
      return {"8-, 16- and 64-bit PC-relative relocations, and the other rare kinds"};
    case damaged_images_are_refused:
      return {"A damaged or truncated file"};
    case static_tls_comes_from_a_reserve:
      return {"Initial-exec TLS"};
    case descriptors_keep_vector_registers:
      return {"First access through a TLS descriptor on x86-64", "2.40"};
    case current_folder_is_not_searched:
      return {"An empty entry in a search path"};
    case host_opened_libraries_are_local:
      return {"A library that the host opened with `RTLD_GLOBAL`"};
    case missing_function_aborts:
      return {"A call to a function that is still missing"};
    case exception_from_an_initializer_is_an_error:
      return {"An exception from an initialiser"};
    case a_path_means_the_file_that_is_there_now:
      return {"A path that now leads to another file"};
    case lookups_wait_for_no_load:
      return {"`dlsym` and `dladdr` during a load"};
    case malloc_may_load:
      return {"A load from inside `malloc`"};
    case free_does_not_wait_for_a_stuck_walk:
      return {"`dlclose` during another thread's `dl_iterate_phdr`"};
    case exit_does_not_wait_for_a_stuck_initializer:
      return {"`exit` during another thread's initialiser"};
    case wrappers_keep_the_caller:
      return {"The caller of a wrapped `dlopen` or `dlsym`"};
    case ifunc_argument_is_whole:
      return {"The argument of an IFUNC resolver on aarch64", "2.42"};
  }
  throw std::logic_error("no such difference");
}

}  // namespace

const Loader System::loader{"glibc", dlopen, dlmopen, dlsym,  dlvsym,         dlclose,
                            dlerror, dladdr, dladdr1, dlinfo, dl_iterate_phdr};
const char* const System::libc_file = "libc.so.6";

bool System::must_fail() { return false; }
std::string System::default_folder() { return "/usr/lib"; }
size_t System::bytes_in_use() { return heap_bytes_in_use(); }

bool glibc_finalizes_users_first() { return strverscmp(gnu_get_libc_version(), "2.37") < 0; }

bool Loader::has(Difference difference) const {
  const auto [subject, glibc_since] = row_of(difference);
  if (read_file(source_path("docs/glibc.md")).find(std::string("\n| ") + subject + " |") == std::string::npos) {
    throw std::runtime_error(std::string("docs/glibc.md has no row for: ") + subject);
  }
  return is_dlgraft() || (glibc_since != nullptr && strverscmp(gnu_get_libc_version(), glibc_since) >= 0);
}

}  // namespace dlgraft::test
