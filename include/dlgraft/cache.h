/* Looks after a folder of prepared images, which dlgraft_options_set_cache_dir names. */
#ifndef DLGRAFT_CACHE_H
#define DLGRAFT_CACHE_H

#include <dlgraft/dlgraft.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writing an image removes the oldest others, until all fit in this many bytes. The default is 1 GiB. */
DLGRAFT_API dlgraft_status dlgraft_options_set_cache_limit(dlgraft_options* options, uint64_t bytes);

typedef enum dlgraft_prepared_state {
  DLGRAFT_PREPARED_USABLE = 0, /* by the kind of host and the options that it was made for; a DLL's by all */
  DLGRAFT_PREPARED_STALE = 1,  /* one of its libraries has changed */
  DLGRAFT_PREPARED_DAMAGED = 2,
  DLGRAFT_PREPARED_OTHER_VERSION = 3,
  DLGRAFT_PREPARED_UNTRUSTED = 4, /* another user could write it or its folder */
  DLGRAFT_PREPARED_UNFINISHED = 5
} dlgraft_prepared_state;

/* It may gain members at the end. */
typedef struct dlgraft_prepared_image {
  const char* path;
  const char* library;  /* the one that was asked for; "" if the image cannot be read */
  size_t library_count; /* with its dependencies; 1 for a DLL, as each has its own image */
  uint64_t size;
  uint64_t address; /* where `library` goes */
  dlgraft_prepared_state state;
  const char* problem; /* "" for a usable one */
} dlgraft_prepared_image;

/* A folder that does not exist is an empty one, and other files in it are left alone.
 * `visit` is called until it returns false. With `verify`, every page of each image is read and checked. */
typedef bool (*dlgraft_prepared_visitor)(const dlgraft_prepared_image* image, void* context);
DLGRAFT_API dlgraft_status dlgraft_cache_list(const char* directory, bool verify, dlgraft_prepared_visitor visit,
                                              void* context, dlgraft_error** error);
DLGRAFT_API dlgraft_status dlgraft_cache_clear(const char* directory, dlgraft_error** error);

#ifdef __cplusplus
}
#endif

#endif
