// The bridge's copies of musl's definitions, against musl's headers.
#include <ftw.h>
#include <locale.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <sys/socket.h>
#include <threads.h>

#include "bridge/glibc_on_musl/musl_abi.h"
#include "bridge/musl_on_glibc/musl_abi.h"

using namespace dlgraft::bridge;
using namespace dlgraft::bridge::musl_library;

static_assert(mutex_size == sizeof(pthread_mutex_t) && mutex_size == sizeof(mtx_t));
static_assert(thread_attributes_size == sizeof(pthread_attr_t));
static_assert(small_attributes_size == sizeof(pthread_mutexattr_t) && small_attributes_size == sizeof(pthread_condattr_t) &&
              small_attributes_size == sizeof(pthread_barrierattr_t));
static_assert(sizeof(Cleanup) == sizeof(__ptcb));
static_assert(sizeof(Regex) == sizeof(regex_t) && offsetof(Regex, group_count) == offsetof(regex_t, re_nsub));
static_assert(sizeof(RegexMatch) == sizeof(regmatch_t));
static_assert(FTW_F == walk_type_offset && FTW_D == 2 && FTW_DNR == 3 && FTW_NS == 4 && FTW_SL == 5 && FTW_DP == 6 && FTW_SLN == 7);
static_assert(every_locale_category == LC_ALL_MASK && stream_buffer_size == BUFSIZ);
static_assert(sizeof(ControlMessage) == sizeof(cmsghdr) && offsetof(ControlMessage, level) == offsetof(cmsghdr, cmsg_level));

static_assert(sizeof(musl::Cleanup) == sizeof(__ptcb) && offsetof(musl::Cleanup, older) == offsetof(__ptcb, __next));
static_assert((musl::spare_thread_attribute_pointer + 1) * sizeof(void*) <= sizeof(pthread_attr_t));
static_assert((musl::spare_rwlock_attribute_word + 1) * sizeof(int) <= sizeof(pthread_rwlockattr_t));
static_assert(musl::locale_size == LC_ALL * sizeof(void*));
