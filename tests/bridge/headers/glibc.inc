// The bridge's copies of glibc's definitions, against glibc's headers.
#include <argp.h>
#include <fnmatch.h>
#include <fts.h>
#include <ftw.h>
#include <glob.h>
#include <langinfo.h>
#include <locale.h>
#include <netdb.h>
#include <obstack.h>
#include <printf.h>
#include <pthread.h>
#include <regex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>
#include <utmp.h>

#include "bridge/glibc_on_musl/glibc_abi.h"

using namespace dlgraft::bridge::glibc;

#define SAME(ours, theirs) static_assert(static_cast<long>(ours) == (theirs));
#define SAME_SIZE(Ours, Theirs) SAME(sizeof(Ours), sizeof(Theirs))
#define SAME_PLACE(Ours, ours, Theirs, theirs) \
  SAME(offsetof(Ours, ours), offsetof(Theirs, theirs)) SAME(sizeof(Ours::ours), sizeof(Theirs::theirs))

SAME(mutex_kind_word * sizeof(int), offsetof(pthread_mutex_t, __data.__kind))
SAME(rwlock_kind_word * sizeof(int), offsetof(pthread_rwlock_t, __data.__flags))
SAME(adaptive_mutex, PTHREAD_MUTEX_ADAPTIVE_NP)
SAME(rwlock_prefers_writers, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP)
SAME_PLACE(UnwindBuffer, spare, __pthread_unwind_buf_t, __pad)

SAME(last_locale_category, LC_IDENTIFICATION)
SAME(every_category_mask, LC_ALL_MASK)
SAME_SIZE(Locale, __locale_struct)
SAME_PLACE(Locale, classes, __locale_struct, __ctype_b)
SAME_PLACE(Locale, lower, __locale_struct, __ctype_tolower)
SAME_PLACE(Locale, upper, __locale_struct, __ctype_toupper)
SAME(first_output_digit, _NL_CTYPE_OUTDIGIT0_MB)
SAME(decimal_point_word, _NL_NUMERIC_DECIMAL_POINT_WC)
SAME(thousands_separator_word, _NL_NUMERIC_THOUSANDS_SEP_WC)
SAME(first_wide_time_item, _NL_WABDAY_1)
SAME(last_wide_time_item, _NL_WERA_T_FMT)
SAME(days_of_week, _NL_TIME_WEEK_NDAYS)
SAME(first_day_word, _NL_TIME_WEEK_1STDAY)
SAME(first_weekday, _NL_TIME_FIRST_WEEKDAY)
SAME(date_format, _DATE_FMT)
SAME(first_standalone_month, ALTMON_1)
SAME(first_short_standalone_month, _NL_ABALTMON_1)
SAME(first_monetary_number, INT_FRAC_DIGITS)
SAME(currency_and_place, CRNCYSTR)
SAME(last_monetary_number, INT_N_SIGN_POSN)
SAME(monetary_point_word, _NL_MONETARY_DECIMAL_POINT_WC)
SAME(monetary_separator_word, _NL_MONETARY_THOUSANDS_SEP_WC)
SAME(paper_height_word, _NL_PAPER_HEIGHT)
SAME(paper_width_word, _NL_PAPER_WIDTH)
SAME(measurement, _NL_MEASUREMENT_MEASUREMENT)

SAME(int_argument, PA_INT)
SAME(char_argument, PA_CHAR)
SAME(wide_char_argument, PA_WCHAR)
SAME(string_argument, PA_STRING)
SAME(wide_string_argument, PA_WSTRING)
SAME(pointer_argument, PA_POINTER)
SAME(double_argument, PA_DOUBLE)
SAME(long_double_flag, PA_FLAG_LONG_DOUBLE)
SAME(long_flag, PA_FLAG_LONG)
SAME(short_flag, PA_FLAG_SHORT)
SAME(pointer_flag, PA_FLAG_PTR)

SAME_SIZE(Regex, regex_t)
SAME_PLACE(Regex, group_count, regex_t, re_nsub)
SAME_PLACE(RegexMatch, end, regmatch_t, rm_eo)
SAME(regex_start_end, REG_STARTEND)
SAME(fnmatch_extended, FNM_EXTMATCH)
SAME_SIZE(Glob, glob_t)
SAME_PLACE(Glob, offset, glob_t, gl_offs)
SAME_PLACE(Glob, flags, glob_t, gl_flags)
SAME(has_magic, GLOB_MAGCHAR)
SAME(own_functions, GLOB_ALTDIRFUNC)
SAME(braces, GLOB_BRACE)
SAME(no_magic, GLOB_NOMAGIC)
SAME(only_folders, GLOB_ONLYDIR)

SAME(WalkType::file, FTW_F)
SAME(WalkType::folder, FTW_D)
SAME(WalkType::unreadable_folder, FTW_DNR)
SAME(WalkType::no_status, FTW_NS)
SAME(WalkType::link, FTW_SL)
SAME(WalkType::folder_after, FTW_DP)
SAME(WalkType::dangling_link, FTW_SLN)
SAME(skip_subtree, FTW_SKIP_SUBTREE)
SAME(skip_siblings, FTW_SKIP_SIBLINGS)
SAME(walk_takes_actions, FTW_ACTIONRETVAL)
SAME(follows_roots, FTS_COMFOLLOW)
SAME(is_logical, FTS_LOGICAL)
SAME(is_physical, FTS_PHYSICAL)
SAME(sees_dots, FTS_SEEDOT)
SAME(stays_on_device, FTS_XDEV)
SAME(every_tree_option, FTS_OPTIONMASK)
SAME(names_only, FTS_NAMEONLY)
SAME(TreeInfo::folder, FTS_D)
SAME(TreeInfo::cycle, FTS_DC)
SAME(TreeInfo::other, FTS_DEFAULT)
SAME(TreeInfo::unreadable_folder, FTS_DNR)
SAME(TreeInfo::dot, FTS_DOT)
SAME(TreeInfo::folder_after, FTS_DP)
SAME(TreeInfo::file, FTS_F)
SAME(TreeInfo::no_status, FTS_NS)
SAME(TreeInfo::link, FTS_SL)
SAME(TreeInfo::dangling_link, FTS_SLNONE)
SAME(TreeInstruction::again, FTS_AGAIN)
SAME(TreeInstruction::follow, FTS_FOLLOW)
SAME(TreeInstruction::none, FTS_NOINSTR)
SAME(TreeInstruction::skip, FTS_SKIP)
SAME_PLACE(TreeEntry, cycle, FTSENT, fts_cycle)
SAME_PLACE(TreeEntry, parent, FTSENT, fts_parent)
SAME_PLACE(TreeEntry, next, FTSENT, fts_link)
SAME_PLACE(TreeEntry, access_path, FTSENT, fts_accpath)
SAME_PLACE(TreeEntry, path, FTSENT, fts_path)
SAME_PLACE(TreeEntry, error_number, FTSENT, fts_errno)
SAME_PLACE(TreeEntry, path_length, FTSENT, fts_pathlen)
SAME_PLACE(TreeEntry, name_length, FTSENT, fts_namelen)
SAME_PLACE(TreeEntry, inode, FTSENT, fts_ino)
SAME_PLACE(TreeEntry, device, FTSENT, fts_dev)
SAME_PLACE(TreeEntry, link_count, FTSENT, fts_nlink)
SAME_PLACE(TreeEntry, level, FTSENT, fts_level)
SAME_PLACE(TreeEntry, info, FTSENT, fts_info)
SAME_PLACE(TreeEntry, status, FTSENT, fts_statp)
SAME_PLACE(TreeEntry, name, FTSENT, fts_name)

SAME_SIZE(Obstack, obstack)
SAME_PLACE(Obstack, chunk, obstack, chunk)
SAME_PLACE(Obstack, object_base, obstack, object_base)
SAME_PLACE(Obstack, next_free, obstack, next_free)
SAME_PLACE(Obstack, chunk_limit, obstack, chunk_limit)
SAME_PLACE(Obstack, alignment_mask, obstack, alignment_mask)
SAME_PLACE(Obstack, allocate, obstack, chunkfun)
SAME_PLACE(Obstack, free, obstack, freefun)
SAME_PLACE(Obstack, context, obstack, extra_arg)
SAME(sizeof(ObstackChunk), offsetof(_obstack_chunk, contents))
SAME_SIZE(Random48Data, drand48_data)
SAME_PLACE(CleanupFrame, is_due, __pthread_cleanup_frame, __do_it)
SAME_SIZE(RandomData, random_data)
SAME_PLACE(RandomData, state, random_data, state)
SAME_PLACE(ArgpState, flags, argp_state, flags)
SAME_PLACE(ArgpState, name, argp_state, name)
SAME_PLACE(ArgpState, errors, argp_state, err_stream)
SAME(argp_is_silent, ARGP_NO_ERRS)
SAME(argp_never_exits, ARGP_NO_EXIT)
SAME_PLACE(LoginRecord, line, utmp, ut_line)
SAME_PLACE(LoginRecord, id, utmp, ut_id)
SAME(first_cache_setting, _SC_LEVEL1_ICACHE_SIZE)
SAME(last_cache_setting, _SC_LEVEL4_CACHE_LINESIZE)
SAME(least_signal_stack_setting, _SC_MINSIGSTKSZ)
SAME(signal_stack_setting, _SC_SIGSTKSZ)
SAME(international_name_flags, AI_IDN | AI_CANONIDN | AI_IDN_ALLOW_UNASSIGNED | AI_IDN_USE_STD3_ASCII_RULES)

// What the headers put in line of a stream, where musl has its own read pointers and an end that is always null.
SAME(8, offsetof(FILE, _IO_read_ptr))
SAME(16, offsetof(FILE, _IO_read_end))
SAME(48, offsetof(FILE, _IO_write_end))
SAME(0x30, _IO_EOF_SEEN | _IO_ERR_SEEN)

// What each CPU's folder has as numbers.
#ifdef __x86_64__
SAME(384, sizeof(utmp))
SAME(40, offsetof(ucontext_t, uc_mcontext.gregs))
SAME(224, offsetof(ucontext_t, uc_mcontext.fpregs))
SAME(296, offsetof(ucontext_t, uc_sigmask))
SAME(424, offsetof(ucontext_t, __fpregs_mem))
SAME(24, offsetof(_libc_fpstate, mxcsr))
#else
SAME(400, sizeof(utmp))
SAME(40, offsetof(ucontext_t, uc_sigmask))
SAME(184, offsetof(ucontext_t, uc_mcontext.regs))
SAME(184 + 8 * 32, offsetof(ucontext_t, uc_mcontext.pc))
SAME(464, offsetof(ucontext_t, uc_mcontext.__reserved))
#endif
