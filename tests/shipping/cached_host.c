/* cached_host CACHE: loads SQLite with that cache folder, and prints dlgraft's version, an answer, and the origin. */
#include <dlgraft/dlgraft.h>
#include <stdio.h>

typedef int row_function(void* context, int count, char** values, char** names);
typedef int open_function(const char* name, void** database);
typedef int exec_function(void* database, const char* text, row_function* on_row, void* context, char** error);

static int print_row(void* sqlite, int count, char** values, char** names) {
  (void)names;
  const bool is_prepared = dlgraft_library_origin(sqlite) == DLGRAFT_ORIGIN_PREPARED;
  return printf("%s: %s, %s\n", dlgraft_version(), values[count - 1], is_prepared ? "prepared" : "from the file") < 0;
}

int main(int count, char** words) {
  dlgraft_options* options = dlgraft_options_new();
  dlgraft_options_set_cache_dir(options, words[count - 1]);
  dlgraft_error* error = NULL;
  dlgraft_library* sqlite = dlgraft_load_library("libsqlite3.so.0", options, &error);
  if (sqlite == NULL) {
    puts(dlgraft_error_message(error));
    return 1;
  }
  void* database = NULL;
  if (((open_function*)dlgraft_get_symbol(sqlite, "sqlite3_open", NULL))(":memory:", &database) != 0) return 1;
  return ((exec_function*)dlgraft_get_symbol(sqlite, "sqlite3_exec", NULL))(database, "select abs(-6) * 7", print_row,
                                                                            sqlite, NULL);
}
