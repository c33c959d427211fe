// The structures and constants that a library for glibc has compiled into it, where musl's are others. tests/bridge
// holds each against glibc's headers, on both CPUs.
#pragma once

#include <setjmp.h>
#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>

namespace dlgraft::bridge::glibc {

// ---- Threads ----

// Static initialisers of mutexes and rwlocks put their kind in these words, which musl does not use.
inline constexpr size_t mutex_kind_word = 4;
inline constexpr size_t rwlock_kind_word = 12;
inline constexpr int adaptive_mutex = 3;
inline constexpr int rwlock_prefers_writers = 2;

// Of pthread_cleanup_push in C. It starts as a jmp_buf does, and ends where that has its signal mask.
struct UnwindBuffer {
  std::byte jump[sizeof(jmp_buf) - 128];
  void* spare[4];
};

// The same with -fexceptions.
struct CleanupFrame {
  void (*function)(void*);
  void* argument;
  int is_due;
};

// ---- Locales ----

inline constexpr int last_locale_category = 12;
inline constexpr int every_category_mask = 0x1fbf;

// libstdc++ reads the tables from it.
struct Locale {
  void* categories[13];
  const uint16_t* classes;
  const int32_t* lower;
  const int32_t* upper;
  const char* names[13];
};

// Items of nl_langinfo. A "word" is a number in place of the pointer.
enum Item : int {
  first_output_digit = 0x29,
  decimal_point_word = 0x10003,
  thousands_separator_word = 0x10004,
  first_wide_time_item = 0x20034,
  last_wide_time_item = 0x20064,
  days_of_week = 0x20065,
  first_day_word = 0x20066,
  first_weekday = 0x20068,
  date_format = 0x2006c,
  first_standalone_month = 0x2006f,
  first_short_standalone_month = 0x20087,
  first_monetary_number = 0x40007,
  currency_and_place = 0x4000f,
  last_monetary_number = 0x40015,
  monetary_point_word = 0x4002b,
  monetary_separator_word = 0x4002c,
  paper_height_word = 0x70000,
  paper_width_word = 0x70001,
  measurement = 0xb0000,
};

// ---- printf ----

// The types that parse_printf_format gives.
enum ArgumentType : int {
  int_argument,
  char_argument,
  wide_char_argument,
  string_argument,
  wide_string_argument,
  pointer_argument,
  double_argument = 7,
  long_double_flag = 1 << 8,
  long_flag = 1 << 9,
  short_flag = 1 << 10,
  pointer_flag = 1 << 11,
};

// ---- Patterns ----

struct Regex {
  void* buffer;
  size_t spare[5];
  size_t group_count;
  unsigned flags;
};
struct RegexMatch {
  int start;
  int end;
};
inline constexpr int regex_start_end = 4;
inline constexpr int fnmatch_extended = 1 << 5;

struct Glob {
  size_t count;
  char** paths;
  size_t offset;
  int flags;
  void* functions[5];
};
enum GlobFlag : int {
  has_magic = 1 << 8,
  own_functions = 1 << 9,
  braces = 1 << 10,
  no_magic = 1 << 11,
  only_folders = 1 << 13
};

// ---- Walks of a tree ----

enum class WalkType : int { file, folder, unreadable_folder, no_status, link, folder_after, dangling_link };
enum WalkAction : int { skip_subtree = 2, skip_siblings };
inline constexpr int walk_takes_actions = 16;

enum TreeOption : int {
  follows_roots = 0x1,
  is_logical = 0x2,
  is_physical = 0x10,
  sees_dots = 0x20,
  stays_on_device = 0x40,
  every_tree_option = 0xff,
  names_only = 0x100,
};
enum class TreeInfo : uint16_t {
  folder = 1,
  cycle,
  other,
  unreadable_folder,
  dot,
  folder_after,
  file = 8,
  no_status = 10,
  link = 12,
  dangling_link,
};
enum class TreeInstruction : uint16_t { again = 1, follow, none, skip };

// FTSENT.
struct TreeEntry {
  TreeEntry* cycle;
  TreeEntry* parent;
  TreeEntry* next;
  long number;
  void* pointer;
  char* access_path;
  char* path;
  int error_number;
  int descriptor;
  uint16_t path_length;
  uint16_t name_length;
  ino_t inode;
  dev_t device;
  nlink_t link_count;
  int16_t level;
  TreeInfo info;
  uint16_t flags;
  TreeInstruction instruction;
  struct stat* status;
  char name[1];
};

// ---- The rest ----

struct ObstackChunk {
  char* limit;
  ObstackChunk* previous;
};
struct Obstack {
  long chunk_size;
  ObstackChunk* chunk;
  char* object_base;
  char* next_free;
  char* chunk_limit;
  void* temporary;
  int alignment_mask;
  void* allocate;
  void* free;
  void* context;
  unsigned has_context : 1;
  unsigned may_hold_empty_object : 1;
};

struct RandomData {
  int32_t* front;
  int32_t* rear;
  int32_t* state;
  int type;
  int degree;
  int separation;
  int32_t* end;
};

struct Random48Data {
  uint16_t state[3];
  uint16_t old_state[3];
  uint16_t addend;
  uint16_t is_seeded;
  uint64_t factor;
};

struct ArgpState {
  void* parser;
  int count;
  char** arguments;
  int next;
  unsigned flags;
  void* spare[4];
  char* name;
  FILE* errors;
};
enum ArgpFlag : unsigned { argp_is_silent = 0x2, argp_never_exits = 0x20 };

// The start of struct utmp, whose size differs between CPUs.
struct LoginRecord {
  int16_t type;
  int32_t process;
  char line[32];
  char id[4];
};

inline constexpr long environment_with_traps = -2;  // FE_NOMASK_ENV

// For sysconf. Each cache has three in a row: its size, its ways and the size of its lines.
inline constexpr int first_cache_setting = 185;
inline constexpr int last_cache_setting = 199;
inline constexpr int least_signal_stack_setting = 249;
inline constexpr int signal_stack_setting = 250;

inline constexpr int international_name_flags = 0x3c0;  // of getaddrinfo

}  // namespace dlgraft::bridge::glibc
