// What _FORTIFY_SOURCE turns calls into. Each takes the room that the compiler knows the destination to have.
#include <fcntl.h>
#include <mqueue.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <cwchar>
#include <string>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/cpu.h"

namespace dlgraft::bridge::from_glibc {
namespace {

template <typename Char>
Char* copy_checked(Char* to, const Char* from, size_t most, size_t room) {
  size_t length = 0;
  while (length < most && from[length] != 0) check_room(++length, room);
  check_room(length + 1, room);
  std::char_traits<Char>::copy(to, from, length)[length] = 0;
  return to + length;
}

template <typename Char>
Char* append_checked(Char* to, const Char* from, size_t most, size_t room) {
  size_t used = 0;
  do check_room(used + 1, room);
  while (to[used] != 0 && ++used);
  copy_checked(to + used, from, most, room - used);
  return to;
}

// A line may be shorter than the caller has allowed for, and only one that is not counts.
template <typename Char, typename Stream>
Char* read_line_checked(Char* line, size_t room, int size, Stream stream, Char* (*read_line)(Char*, int, Stream)) {
  if (size <= 0 || static_cast<size_t>(size) <= room) return read_line(line, size, stream);
  const auto longer = allocate<Char>(room + 1);
  if (!longer || read_line(longer.get(), static_cast<int>(room + 1), stream) == nullptr) return nullptr;
  copy_checked(line, longer.get(), SIZE_MAX, room);
  return line;
}

int without_mode(int flags) {
  if ((flags & O_CREAT) == 0 && (flags & O_TMPFILE) != O_TMPFILE) return flags;
  end_for("*** invalid open call: O_CREAT or O_TMPFILE without mode ***: terminated\n");
}

bool is_leaving_signal_stack(Address target) {
  stack_t stack{};
  return sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0 &&
         target - address_of(stack.ss_sp) >= stack.ss_size;
}

}  // namespace

BRIDGED(void, __chk_fail, ()) { check_room(1, 0); }

// `wanted` is held against the parameter `room`, which follows the others.
#define WITHOUT_PARENTHESES(...) __VA_ARGS__
#define FORTIFIED(Returned, name, parameters, wanted, arguments)                     \
  BRIDGED(Returned, __##name##_chk, (WITHOUT_PARENTHESES parameters, size_t room)) { \
    check_room(wanted, room);                                                        \
    return ::name arguments;                                                         \
  }
FORTIFIED(void*, memcpy, (void* to, const void* from, size_t size), size, (to, from, size))
FORTIFIED(void*, memmove, (void* to, const void* from, size_t size), size, (to, from, size))
FORTIFIED(void*, mempcpy, (void* to, const void* from, size_t size), size, (to, from, size))
FORTIFIED(void*, memset, (void* to, int value, size_t size), size, (to, value, size))
FORTIFIED(void, explicit_bzero, (void* to, size_t size), size, (to, size))
FORTIFIED(char*, strncpy, (char* to, const char* from, size_t size), size, (to, from, size))
FORTIFIED(char*, stpncpy, (char* to, const char* from, size_t size), size, (to, from, size))
FORTIFIED(wchar_t*, wmemcpy, (wchar_t * to, const wchar_t* from, size_t size), size, (to, from, size))
FORTIFIED(wchar_t*, wmemmove, (wchar_t * to, const wchar_t* from, size_t size), size, (to, from, size))
FORTIFIED(wchar_t*, wmemset, (wchar_t * to, wchar_t value, size_t size), size, (to, value, size))
FORTIFIED(wchar_t*, wcsncpy, (wchar_t * to, const wchar_t* from, size_t size), size, (to, from, size))
FORTIFIED(wchar_t*, wcpncpy, (wchar_t * to, const wchar_t* from, size_t size), size, (to, from, size))
FORTIFIED(size_t, mbstowcs, (wchar_t * to, const char* from, size_t size), size, (to, from, size))
FORTIFIED(size_t, wcstombs, (char* to, const wchar_t* from, size_t size), size, (to, from, size))
FORTIFIED(size_t, mbsrtowcs, (wchar_t * to, const char** from, size_t size, mbstate_t* state), size,
          (to, from, size, state))
FORTIFIED(size_t, wcsrtombs, (char* to, const wchar_t** from, size_t size, mbstate_t* state), size,
          (to, from, size, state))
FORTIFIED(size_t, mbsnrtowcs, (wchar_t * to, const char** from, size_t most, size_t size, mbstate_t* state), size,
          (to, from, most, size, state))
FORTIFIED(size_t, wcsnrtombs, (char* to, const wchar_t** from, size_t most, size_t size, mbstate_t* state), size,
          (to, from, most, size, state))
FORTIFIED(int, wctomb, (char* to, wchar_t letter), MB_CUR_MAX, (to, letter))
FORTIFIED(ssize_t, read, (int file, void* to, size_t size), size, (file, to, size))
FORTIFIED(ssize_t, pread, (int file, void* to, size_t size, off_t offset), size, (file, to, size, offset))
FORTIFIED(ssize_t, readlink, (const char* path, char* to, size_t size), size, (path, to, size))
FORTIFIED(ssize_t, readlinkat, (int folder, const char* path, char* to, size_t size), size, (folder, path, to, size))
FORTIFIED(char*, getcwd, (char* to, size_t size), size, (to, size))
FORTIFIED(char*, realpath, (const char* path, char* to), PATH_MAX, (path, to))
FORTIFIED(size_t, confstr, (int name, char* to, size_t size), size, (name, to, size))
FORTIFIED(int, gethostname, (char* to, size_t size), size, (to, size))
FORTIFIED(int, getdomainname, (char* to, size_t size), size, (to, size))
FORTIFIED(int, getlogin_r, (char* to, size_t size), size, (to, size))
FORTIFIED(int, ttyname_r, (int file, char* to, size_t size), size, (file, to, size))
FORTIFIED(int, ptsname_r, (int file, char* to, size_t size), size, (file, to, size))
FORTIFIED(int, getgroups, (int count, gid_t* to), static_cast<size_t>(std::max(count, 0)) * sizeof *to, (count, to))
BRIDGE_ALIAS(__pread64_chk, __pread_chk)

BRIDGED(wchar_t*, __wmempcpy_chk, (wchar_t * to, const wchar_t* from, size_t size, size_t room)) {
  return bridged___wmemcpy_chk(to, from, size, room) + size;
}

BRIDGED(size_t, __wcrtomb_chk, (char* to, wchar_t letter, mbstate_t* state, size_t room)) {
  char bytes[MB_LEN_MAX];
  const size_t size = wcrtomb(to != nullptr ? bytes : nullptr, letter, state);
  if (to != nullptr && size <= sizeof bytes) bridged___memcpy_chk(to, bytes, size, room);
  return size;
}

#define FORTIFIED_STRINGS(Char, copy, copy_to_end, append, append_most)                  \
  BRIDGED(Char*, copy, (Char * to, const Char* from, size_t room)) {                     \
    return copy_checked(to, from, SIZE_MAX, room), to;                                   \
  }                                                                                      \
  BRIDGED(Char*, copy_to_end, (Char * to, const Char* from, size_t room)) {              \
    return copy_checked(to, from, SIZE_MAX, room);                                       \
  }                                                                                      \
  BRIDGED(Char*, append, (Char * to, const Char* from, size_t room)) {                   \
    return append_checked(to, from, SIZE_MAX, room);                                     \
  }                                                                                      \
  BRIDGED(Char*, append_most, (Char * to, const Char* from, size_t most, size_t room)) { \
    return append_checked(to, from, most, room);                                         \
  }
FORTIFIED_STRINGS(char, __strcpy_chk, __stpcpy_chk, __strcat_chk, __strncat_chk)
FORTIFIED_STRINGS(wchar_t, __wcscpy_chk, __wcpcpy_chk, __wcscat_chk, __wcsncat_chk)

BRIDGED(char*, __fgets_chk, (char* line, size_t room, int size, FILE* stream)) {
  return read_line_checked(line, room, size, stream, fgets);
}
BRIDGED(wchar_t*, __fgetws_chk, (wchar_t * line, size_t room, int size, FILE* stream)) {
  return read_line_checked(line, room, size, stream, fgetws);
}
BRIDGED(size_t, __fread_chk, (void* to, size_t room, size_t size, size_t count, FILE* stream)) {
  if (size != 0) check_room(count, room / size);
  return fread(to, size, count, stream);
}
BRIDGE_ALIAS(__fgets_unlocked_chk, __fgets_chk)
BRIDGE_ALIAS(__fgetws_unlocked_chk, __fgetws_chk)
BRIDGE_ALIAS(__fread_unlocked_chk, __fread_chk)

BRIDGED(ssize_t, __recv_chk, (int socket, void* to, size_t size, size_t room, int flags)) {
  check_room(size, room);
  return recv(socket, to, size, flags);
}
BRIDGED(ssize_t, __recvfrom_chk,
        (int socket, void* to, size_t size, size_t room, int flags, sockaddr* sender, socklen_t* sender_size)) {
  check_room(size, room);
  return recvfrom(socket, to, size, flags, sender, sender_size);
}

BRIDGED(int, __poll_chk, (pollfd * files, nfds_t count, int timeout, size_t room)) {
  check_room(count, room / sizeof *files);
  return poll(files, count, timeout);
}
BRIDGED(int, __ppoll_chk, (pollfd * files, nfds_t count, const timespec* timeout, const sigset_t* mask, size_t room)) {
  check_room(count, room / sizeof *files);
  return ppoll(files, count, timeout, mask);
}

// Which word of an fd_set has the descriptor.
BRIDGED(long, __fdelt_chk, (long descriptor)) {
  check_room(static_cast<size_t>(descriptor), FD_SETSIZE - 1);
  return descriptor / 64;
}
BRIDGE_ALIAS(__fdelt_warn, __fdelt_chk)

BRIDGED(int, __open_2, (const char* path, int flags)) { return open(path, without_mode(flags)); }
BRIDGED(int, __openat_2, (int folder, const char* path, int flags)) {
  return openat(folder, path, without_mode(flags));
}
BRIDGED(mqd_t, __mq_open_2, (const char* name, int flags)) { return mq_open(name, without_mode(flags)); }
BRIDGE_ALIAS(__open64_2, __open_2)
BRIDGE_ALIAS(__openat64_2, __openat_2)

BRIDGED(void, __longjmp_chk, (jmp_buf target, int value)) {
  const Address stack = stack_pointer_in(target);
  if (stack < address_of(__builtin_frame_address(0)) && !is_leaving_signal_stack(stack)) {
    end_for("*** longjmp causes uninitialized stack frame ***: terminated\n");
  }
  longjmp(target, value);
}

}  // namespace dlgraft::bridge::from_glibc
