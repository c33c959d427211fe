/* dlgraft: loads ELF shared libraries and Windows DLLs into this process, without the system loader.
 *
 * Every function is thread-safe. Options and error arguments may be NULL. A function that takes `error` stores NULL
 * there when it succeeds, and otherwise an error for the caller to free. */
#ifndef DLGRAFT_DLGRAFT_H
#define DLGRAFT_DLGRAFT_H

#include <dlgraft/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#if defined(__has_include)
#if __has_include(<io.h>)
#include <io.h>
#define DLGRAFT_HAS_DESCRIPTORS
#endif
#endif
#define DLGRAFT_API /* the same for the DLL and for the archive */
#else
#define DLGRAFT_API __attribute__((visibility("default")))
#endif

/* The convention of ELF code. In a Windows host, every pointer to a function of an ELF plugin needs it, and every
 * function that such a plugin calls. Microsoft's own compiler does not have it. */
#if !defined(_WIN32)
#define DLGRAFT_SYSV
#elif defined(__GNUC__) || defined(__clang__)
#define DLGRAFT_SYSV __attribute__((sysv_abi))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dlgraft_library dlgraft_library;
typedef struct dlgraft_options dlgraft_options;
typedef struct dlgraft_namespace dlgraft_namespace;
typedef struct dlgraft_error dlgraft_error;

/* Of the running library, such as "0.2.0". */
DLGRAFT_API const char* dlgraft_version(void);

/* ---- Loading. Each returns a counted handle, or NULL. ---- */
/* The image is a shared library or a DLL, or on Linux an ELF object file or a static archive of them. */

/* A name with a slash is a path. Any other is sought in the options' folders, then where the system would look. Any
 * path may lead into a ZIP file, as "app.zip!/lib/plugin.so" does. */
DLGRAFT_API dlgraft_library* dlgraft_load_library(const char* name, const dlgraft_options* options,
                                                  dlgraft_error** error);
/* Always makes a new library, from a copy of the bytes. Later loads can depend on it by `name` or by its soname. */
DLGRAFT_API dlgraft_library* dlgraft_load_memory(const void* bytes, size_t size, const char* name,
                                                 const dlgraft_options* options, dlgraft_error** error);
/* A `size` of 0 runs to the end of the file. The descriptor keeps its position, and may be closed at once. */
DLGRAFT_API dlgraft_library* dlgraft_load_fd(int fd, uint64_t offset, uint64_t size, const char* name,
                                             const dlgraft_options* options, dlgraft_error** error);

/* The same for a file's HANDLE, in a Windows host. */
DLGRAFT_API dlgraft_library* dlgraft_load_handle(void* handle, uint64_t offset, uint64_t size, const char* name,
                                                 const dlgraft_options* options, dlgraft_error** error);
#ifdef DLGRAFT_HAS_DESCRIPTORS
/* Each C runtime has descriptors of its own, so the caller's is asked. */
#define dlgraft_load_fd dlgraft_load_callers_fd
static __inline dlgraft_library* dlgraft_load_callers_fd(int fd, uint64_t offset, uint64_t size, const char* name,
                                                         const dlgraft_options* options, dlgraft_error** error) {
  return dlgraft_load_handle((void*)(fd < 0 ? -1 : _get_osfhandle(fd)), offset, size, name, options, error);
}
#endif

/* Seeks in the library, then in its dependencies. For a thread-local variable it gives the calling thread's copy.
 * Of a DLL it gives only its own exports, as GetProcAddress does, and takes "#12" for an ordinal. */
DLGRAFT_API void* dlgraft_get_symbol(dlgraft_library* library, const char* name, dlgraft_error** error);
DLGRAFT_API void* dlgraft_get_versioned_symbol(dlgraft_library* library, const char* name, const char* version,
                                               dlgraft_error** error);

/* Gives up one count. A library is unloaded when it has no handle, and no loaded library uses it. NULL is allowed. */
DLGRAFT_API void dlgraft_free_library(dlgraft_library* library);
/* Adds one count, and returns `library`. */
DLGRAFT_API dlgraft_library* dlgraft_retain_library(dlgraft_library* library);
/* Keeps the library, and so its namespace, until the process ends. The handle may still be freed. */
DLGRAFT_API dlgraft_status dlgraft_keep_library(dlgraft_library* library);
/* Offers its symbols, and its dependencies', to later loads in its namespace, as RTLD_GLOBAL does. That includes a
 * library which the host opened itself: dlgraft cannot tell whether the host asked for RTLD_GLOBAL. */
DLGRAFT_API dlgraft_status dlgraft_promote_library(dlgraft_library* library);

/* ---- Errors ---- */

/* DLGRAFT_OK and "" for NULL. The message names the file and the cause, and may have several lines. */
DLGRAFT_API dlgraft_status dlgraft_error_code(const dlgraft_error* error);
DLGRAFT_API const char* dlgraft_error_message(const dlgraft_error* error);
DLGRAFT_API void dlgraft_error_free(dlgraft_error* error);

/* For running plugin code that cannot go on, as when it calls a missing import. The default, which NULL restores,
 * prints the message. The process aborts if the handler returns. */
typedef void (*dlgraft_fatal_handler)(const char* message, void* context);
DLGRAFT_API void dlgraft_set_fatal_handler(dlgraft_fatal_handler handler, void* context);

/* ---- Namespaces ---- */

/* A namespace sees neither the host's symbols nor its libraries, apart from the C and C++ runtimes. It lasts until it,
 * the options that name it and the handles into it have all been freed. NULL if there is no memory. */
DLGRAFT_API dlgraft_namespace* dlgraft_namespace_new(void);
DLGRAFT_API void dlgraft_namespace_free(dlgraft_namespace* space);

/* ---- Options. They hold for dependencies too, and for what the loaded code loads in turn. ----
 * Options on which a call has failed make every load fail, so that no policy is lost unseen. */

/* NULL if there is no memory. */
DLGRAFT_API dlgraft_options* dlgraft_options_new(void);
DLGRAFT_API void dlgraft_options_free(dlgraft_options* options);

DLGRAFT_API dlgraft_status dlgraft_options_add_search_path(dlgraft_options* options, const char* directory);
/* Makes a ZIP file in memory appear at `path`, so that "PATH!/plugin.so" loads with no file system. A relative `path`
 * starts at the root. The bytes must last as long as the options, and the libraries that are loaded with them. */
DLGRAFT_API dlgraft_status dlgraft_options_add_archive(dlgraft_options* options, const char* path, const void* bytes,
                                                       size_t size);
/* NULL is the default namespace. */
DLGRAFT_API dlgraft_status dlgraft_options_set_namespace(dlgraft_options* options, dlgraft_namespace* space);
/* Comes before every other definition of `name`, and needs no place on the allow-list. */
DLGRAFT_API dlgraft_status dlgraft_options_define_symbol(dlgraft_options* options, const char* name, void* address);
/* Says that the host already has a library which images name in DT_NEEDED, or a DLL which they import. No file is
 * sought. Its symbols come from the options and the resolver, and for ELF also from what the host exports. */
DLGRAFT_API dlgraft_status dlgraft_options_provide_library(dlgraft_options* options, const char* soname);
/* Names a shared library that an object file or a static archive needs, as -l does for a linker. It is sought as a
 * DT_NEEDED entry is. The C and C++ runtimes need not be named. Loads of shared libraries and DLLs ignore it. */
DLGRAFT_API dlgraft_status dlgraft_options_need_library(dlgraft_options* options, const char* name);
/* Starts an empty allow-list: only the host symbols on it bind. It catches mistakes, and is no sandbox. */
DLGRAFT_API dlgraft_status dlgraft_options_restrict_imports(dlgraft_options* options);
/* Restricts, and allows the names that match: * is any text, ? one character, and [a-z] or [!a-z] one of a set. */
DLGRAFT_API dlgraft_status dlgraft_options_allow_import(dlgraft_options* options, const char* glob);
/* With false, no initialiser, finaliser or IFUNC resolver of a loaded image runs, and no normal load gets the image. */
DLGRAFT_API dlgraft_status dlgraft_options_set_run_code(dlgraft_options* options, bool run_code);
/* Keeps prepared images there, which make later loads faster, and let processes share a DLL's pages. NULL, the
 * default, uses none. A Windows host keeps no images, and puts the files that DLLs' thread-local data needs there. */
DLGRAFT_API dlgraft_status dlgraft_options_set_cache_dir(dlgraft_options* options, const char* directory);
/* With false, a load never turns to the file system: a library that is neither loaded nor provided is missing. That
 * makes it an error, where a sandbox would kill the process for searching. */
DLGRAFT_API dlgraft_status dlgraft_options_set_open_files(dlgraft_options* options, bool open_files);
/* Gives debuggers a file in memory for each image that has no path. It takes memfd_create, which a sandbox may forbid.
 */
DLGRAFT_API dlgraft_status dlgraft_options_set_debuggable(dlgraft_options* options, bool debuggable);
/* Lays out each image that has to be copied, such as a DLL or one from memory, in a sealed, named memfd, and maps it
 * from there. That is for a process in which memory that was once writable may never execute. */
DLGRAFT_API dlgraft_status dlgraft_options_set_use_memfd(dlgraft_options* options, bool use_memfd);
/* Lets a host with glibc load libraries built for a newer glibc, or for musl. A host with musl loads those for glibc
 * without it. */
DLGRAFT_API dlgraft_status dlgraft_options_set_bridge(dlgraft_options* options, bool bridge);
/* Measures the phases of each load, for dlgraft_library_phase_ns. */
DLGRAFT_API dlgraft_status dlgraft_options_set_timing(dlgraft_options* options, bool timing);

/* The two callbacks run while other loads wait, and must stay callable for as long as the libraries are loaded.
 *
 * A resolver is asked about each import that the options do not define. It returns an address, which needs no place on
 * the allow-list, or NULL for the usual lookup. `version` is an ELF symbol version, the DLL that a PE import names, or
 * NULL. `importer` is the path or name of the library that asks. */
typedef void* (*dlgraft_resolver)(const char* name, const char* version, const char* importer, void* context);
DLGRAFT_API dlgraft_status dlgraft_options_set_resolver(dlgraft_options* options, dlgraft_resolver resolver,
                                                        void* context);
/* A provider is asked for each library that is needed by name and not loaded yet, and for each path that leads to no
 * file. It returns the image and stores its size, or returns NULL for the usual search or error. The bytes must last
 * until its next call, or until the load returns. */
typedef const void* (*dlgraft_provider)(const char* name, size_t* size, void* context);
DLGRAFT_API dlgraft_status dlgraft_options_set_provider(dlgraft_options* options, dlgraft_provider provider,
                                                        void* context);

/* ---- What is loaded. Strings last as long as their library. Structures may gain members at the end. ---- */

typedef enum dlgraft_format { DLGRAFT_FORMAT_ELF = 1, DLGRAFT_FORMAT_PE = 2 } dlgraft_format;

typedef enum dlgraft_origin {
  DLGRAFT_ORIGIN_FILE = 1,
  DLGRAFT_ORIGIN_MEMORY = 2,
  DLGRAFT_ORIGIN_PREPARED = 3, /* a file, with its relocated pages from a prepared image */
  DLGRAFT_ORIGIN_HOST = 4      /* the host's own copy, which the system loader mapped */
} dlgraft_origin;

typedef enum dlgraft_phase {
  DLGRAFT_PHASE_SEARCH = 0,
  DLGRAFT_PHASE_MAP = 1,
  DLGRAFT_PHASE_RELOCATE = 2, /* relocations that need only the load address */
  DLGRAFT_PHASE_BIND = 3,     /* those that need a symbol */
  DLGRAFT_PHASE_INITIALIZE = 4
} dlgraft_phase;

typedef struct dlgraft_segment {
  void* address;
  size_t size;
  bool readable, writable, executable;
} dlgraft_segment;

typedef struct dlgraft_export {
  const char* name;    /* NULL for a DLL's export that has only an ordinal */
  const char* version; /* or NULL */
  uint32_t ordinal;    /* of a DLL's export; otherwise 0 */
  bool is_function;
} dlgraft_export;

/* Its soname, or else its file name. */
DLGRAFT_API const char* dlgraft_library_name(const dlgraft_library* library);
/* Where it was found, or the name that was given for an image from memory or a descriptor. */
DLGRAFT_API const char* dlgraft_library_path(const dlgraft_library* library);
DLGRAFT_API dlgraft_format dlgraft_library_format(const dlgraft_library* library);
DLGRAFT_API dlgraft_origin dlgraft_library_origin(const dlgraft_library* library);
/* The range of addresses that it occupies. */
DLGRAFT_API void* dlgraft_library_base(const dlgraft_library* library);
DLGRAFT_API size_t dlgraft_library_size(const dlgraft_library* library);
/* What this library alone took, when it was loaded with timing on; otherwise 0. */
DLGRAFT_API uint64_t dlgraft_library_phase_ns(const dlgraft_library* library, dlgraft_phase phase);

/* Each calls `visit` for one item after another, until it returns false. An item lasts for that call; to keep a
 * library, retain it. `visit` may call any dlgraft function. */
typedef bool (*dlgraft_library_visitor)(dlgraft_library* library, void* context);
typedef bool (*dlgraft_segment_visitor)(const dlgraft_segment* segment, void* context);
typedef bool (*dlgraft_export_visitor)(const dlgraft_export* symbol, void* context);
/* What dlgraft has loaded into a namespace (NULL: the default one), oldest first. */
DLGRAFT_API dlgraft_status dlgraft_list_libraries(dlgraft_namespace* space, dlgraft_library_visitor visit,
                                                  void* context);
/* Direct and indirect ones, breadth first, the host's copies among them. */
DLGRAFT_API dlgraft_status dlgraft_list_dependencies(dlgraft_library* library, dlgraft_library_visitor visit,
                                                     void* context);
DLGRAFT_API dlgraft_status dlgraft_list_segments(dlgraft_library* library, dlgraft_segment_visitor visit,
                                                 void* context);
DLGRAFT_API dlgraft_status dlgraft_list_exports(dlgraft_library* library, dlgraft_export_visitor visit, void* context);

/* ---- Room for plugins' initial-exec thread-local data ---- */

/* At file scope in the host. Every thread pays for it out of its stack. 4096 bytes or more are aligned to 4096. */
#ifdef _WIN32
#define DLGRAFT_STATIC_TLS(bytes) struct dlgraft_library
#else
#define DLGRAFT_STATIC_TLS(bytes)                                                                          \
  static __thread char dlgraft_static_tls_area[bytes]                                                      \
      __attribute__((section(".tdata"), tls_model("initial-exec"), aligned((bytes) >= 4096 ? 4096 : 64))); \
  __attribute__((constructor(101))) static void dlgraft_offer_static_tls(void) {                           \
    dlgraft_add_static_tls(dlgraft_static_tls_area, sizeof dlgraft_static_tls_area);                       \
  }                                                                                                        \
  struct dlgraft_library
#endif

/* For that macro alone. */
DLGRAFT_API void dlgraft_add_static_tls(void* area, size_t size);

#ifdef __cplusplus
}
#endif

#endif
