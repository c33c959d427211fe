/* What a program with plugins needs besides <dlgraft/dlgraft.h>: folders, entry points and file names. */
#ifndef DLGRAFT_PLUGINS_H
#define DLGRAFT_PLUGINS_H

#include <dlgraft/dlgraft.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gets either a library or the error that stands in its place. Both last for the call; to keep the library, retain it.
 * Returning false ends the walk. */
typedef bool (*dlgraft_plugin_visitor)(const char* path, dlgraft_library* library, const dlgraft_error* error,
                                       void* context);

/* Loads each *.so, *.so.N (or *.so.N.N ...) and *.dll of a folder, in the byte order of their names. A file with
 * several names is loaded once, by the first; names that start with a dot are passed over. A file that does not load
 * goes to `visit` with its error, and the rest still load: the call itself fails only if the folder cannot be read. */
DLGRAFT_API dlgraft_status dlgraft_load_folder(const char* directory, const dlgraft_options* options,
                                               dlgraft_plugin_visitor visit, void* context, dlgraft_error** error);

typedef struct dlgraft_entry_point {
  const char* name;
  void* target; /* the address of the pointer to fill in, of whatever type */
  bool is_required;
} dlgraft_entry_point;

/* Seeks each in the library itself, so that a plugin never passes for another one that it depends on. An optional one
 * that is missing becomes NULL. If required ones are missing, all become NULL, and the error, which names each, is
 * DLGRAFT_ERROR_SYMBOL_NOT_FOUND: no load fails with that. */
DLGRAFT_API dlgraft_status dlgraft_get_entry_points(dlgraft_library* library, const dlgraft_entry_point* points,
                                                    size_t count, dlgraft_error** error);

/* The format of this platform's own libraries. */
#ifdef _WIN32
#define DLGRAFT_FORMAT_NATIVE DLGRAFT_FORMAT_PE
#else
#define DLGRAFT_FORMAT_NATIVE DLGRAFT_FORMAT_ELF
#endif

/* "z" and "1" give "libz.so.1" for ELF and "z1.dll" for PE. `version` may be NULL or empty. Like snprintf, it writes at
 * most `size` bytes and returns the whole length; 0 for a name or format that is not valid. */
DLGRAFT_API size_t dlgraft_make_file_name(char* buffer, size_t size, dlgraft_format format, const char* name,
                                          const char* version);

#ifdef __cplusplus
}
#endif

#endif
