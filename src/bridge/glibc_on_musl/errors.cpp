// The names of errors and signals, and the functions that print a message and perhaps exit.
#include "bridge/glibc_on_musl/errors.h"

#include <cstring>
#include <span>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/glibc_abi.h"
#include "bridge/glibc_on_musl/printing.h"
#include "platform/platform.h"

namespace dlgraft::bridge::from_glibc {
namespace {

// By number, which is the same on both CPUs.
// clang-format off
constexpr char error_names[][16] = {
    "0", "EPERM", "ENOENT", "ESRCH", "EINTR", "EIO", "ENXIO", "E2BIG", "ENOEXEC", "EBADF", "ECHILD", "EAGAIN", "ENOMEM",
    "EACCES", "EFAULT", "ENOTBLK", "EBUSY", "EEXIST", "EXDEV", "ENODEV", "ENOTDIR", "EISDIR", "EINVAL", "ENFILE",
    "EMFILE", "ENOTTY", "ETXTBSY", "EFBIG", "ENOSPC", "ESPIPE", "EROFS", "EMLINK", "EPIPE", "EDOM", "ERANGE", "EDEADLK",
    "ENAMETOOLONG", "ENOLCK", "ENOSYS", "ENOTEMPTY", "ELOOP", "", "ENOMSG", "EIDRM", "ECHRNG", "EL2NSYNC", "EL3HLT",
    "EL3RST", "ELNRNG", "EUNATCH", "ENOCSI", "EL2HLT", "EBADE", "EBADR", "EXFULL", "ENOANO", "EBADRQC", "EBADSLT", "",
    "EBFONT", "ENOSTR", "ENODATA", "ETIME", "ENOSR", "ENONET", "ENOPKG", "EREMOTE", "ENOLINK", "EADV", "ESRMNT",
    "ECOMM", "EPROTO", "EMULTIHOP", "EDOTDOT", "EBADMSG", "EOVERFLOW", "ENOTUNIQ", "EBADFD", "EREMCHG", "ELIBACC",
    "ELIBBAD", "ELIBSCN", "ELIBMAX", "ELIBEXEC", "EILSEQ", "ERESTART", "ESTRPIPE", "EUSERS", "ENOTSOCK", "EDESTADDRREQ",
    "EMSGSIZE", "EPROTOTYPE", "ENOPROTOOPT", "EPROTONOSUPPORT", "ESOCKTNOSUPPORT", "EOPNOTSUPP", "EPFNOSUPPORT",
    "EAFNOSUPPORT", "EADDRINUSE", "EADDRNOTAVAIL", "ENETDOWN", "ENETUNREACH", "ENETRESET", "ECONNABORTED", "ECONNRESET",
    "ENOBUFS", "EISCONN", "ENOTCONN", "ESHUTDOWN", "ETOOMANYREFS", "ETIMEDOUT", "ECONNREFUSED", "EHOSTDOWN",
    "EHOSTUNREACH", "EALREADY", "EINPROGRESS", "ESTALE", "EUCLEAN", "ENOTNAM", "ENAVAIL", "EISNAM", "EREMOTEIO",
    "EDQUOT", "ENOMEDIUM", "EMEDIUMTYPE", "ECANCELED", "ENOKEY", "EKEYEXPIRED", "EKEYREVOKED", "EKEYREJECTED",
    "EOWNERDEAD", "ENOTRECOVERABLE", "ERFKILL", "EHWPOISON"};
constexpr char signal_names[][16] = {
    "", "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM",
    "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH",
    "POLL", "PWR", "SYS"};
// clang-format on

const char* name_in(std::span<const char[16]> names, int number) {
  const auto index = static_cast<size_t>(number);
  return index < names.size() && names[index][0] != '\0' ? names[index] : nullptr;
}

void print_message(FILE* stream, int error_number, const char* format, va_list arguments) {
  if (format != nullptr) print_to_stream(stream, 0, format, arguments);
  if (error_number != 0) fprintf(stream, ": %s", strerror(error_number));
  fputc('\n', stream);
  fflush(stream);
}

}  // namespace

const char* name_of_error(int error_number) { return name_in(error_names, error_number); }

BRIDGED(const char*, strerrorname_np, (int error_number)) { return name_of_error(error_number); }
BRIDGED(const char*, strerrordesc_np, (int error_number)) {
  return name_of_error(error_number) != nullptr ? strerror(error_number) : nullptr;
}
BRIDGED(const char*, sigabbrev_np, (int signal)) { return name_in(signal_names, signal); }
BRIDGED(const char*, sigdescr_np, (int signal)) {
  return bridged_sigabbrev_np(signal) != nullptr ? strsignal(signal) : nullptr;
}

// Under this name musl has POSIX's, which returns a status.
BRIDGED(char*, strerror_r, (int error_number, char* text, size_t size)) {
  if (name_of_error(error_number) != nullptr) return strerror(error_number);
  snprintf(text, size, "Unknown error %d", error_number);
  return text;
}
BRIDGE_ALIAS(__strerror_r, strerror_r)

BRIDGED_VARIABLE(unsigned, error_message_count) = 0;
using NamePrinter = void (*)();
BRIDGED_VARIABLE(NamePrinter, error_print_progname) = nullptr;

static void report_error(int status, int error_number, const char* file, unsigned line, const char* format,
                         va_list arguments) {
  fflush(stdout);
  if (bridged_error_print_progname != nullptr) {
    bridged_error_print_progname();
  } else {
    fprintf(stderr, file != nullptr ? "%s:" : "%s: ", program_invocation_name);
  }
  if (file != nullptr) fprintf(stderr, "%s:%u: ", file, line);
  print_message(stderr, error_number, format, arguments);
  ++bridged_error_message_count;
  if (status != 0) exit(status);
}

BRIDGED(void, error, (int status, int error_number, const char* format, ...)) {
  BRIDGE_ARGUMENTS(format);
  report_error(status, error_number, nullptr, 0, format, arguments);
}

BRIDGED(void, error_at_line, (int status, int error_number, const char* file, unsigned line, const char* format, ...)) {
  BRIDGE_ARGUMENTS(format);
  report_error(status, error_number, file, line, format, arguments);
}

[[noreturn]] void fail_assertion(const char* claim, const char* file, int line,
                                 const char* function) asm("__assert_fail");
BRIDGED(void, __assert, (const char* claim, const char* file, int line)) { fail_assertion(claim, file, line, ""); }
BRIDGED(void, __assert_perror_fail, (int error_number, const char* file, int line, const char* function)) {
  fail_assertion(strerror(error_number), file, line, function);
}

// Libraries that offer a parser to their program's argp_parse import these two.
static void report_argp_failure(const glibc::ArgpState* state, int status, int error_number, bool points_to_help,
                                const char* format, va_list arguments) {
  const unsigned flags = state != nullptr ? state->flags : 0;
  FILE* const stream = state != nullptr ? state->errors : stderr;
  if ((flags & glibc::argp_is_silent) != 0 || stream == nullptr) return;
  const char* const name = state != nullptr ? state->name : program_invocation_short_name;
  fprintf(stream, format != nullptr ? "%s: " : "%s", name);
  print_message(stream, error_number, format, arguments);
  if (points_to_help) fprintf(stream, "See %s --help.\n", name);
  if (status != 0 && (flags & glibc::argp_never_exits) == 0) exit(status);
}

BRIDGED(void, argp_failure, (const glibc::ArgpState* state, int status, int error_number, const char* format, ...)) {
  BRIDGE_ARGUMENTS(format);
  report_argp_failure(state, status, error_number, false, format, arguments);
}

BRIDGED(void, argp_error, (const glibc::ArgpState* state, const char* format, ...)) {
  constexpr int wrong_usage = 64;
  BRIDGE_ARGUMENTS(format);
  report_argp_failure(state, wrong_usage, 0, true, format, arguments);
}

}  // namespace dlgraft::bridge::from_glibc
