#include "win32/crt/errors.h"

#include "base/text.h"
#include "win32/crt/callbacks.h"
#include "win32/crt/descriptors.h"
#include "win32/crt/exports.h"
#include "win32/crt/text.h"
#include "win32/crt/thread_state.h"
#include "win32/seh/report.h"

namespace dlgraft::win32::crt {
namespace {

constinit std::atomic<InvalidParameterHandler> process_handler{nullptr};

Errno errno_for(DWORD code) {
  switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_NO_MORE_FILES:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_PATHNAME:
    case ERROR_FILENAME_EXCED_RANGE:
      return Errno::no_entry;
    case ERROR_TOO_MANY_OPEN_FILES:
      return Errno::too_many_files;
    case ERROR_ACCESS_DENIED:
    case ERROR_SEEK_ON_DEVICE:
    case ERROR_NOT_LOCKED:
      return Errno::access_denied;
    case ERROR_INVALID_HANDLE:
      return Errno::bad_descriptor;
    case ERROR_NOT_ENOUGH_MEMORY:
      return Errno::no_memory;
    case ERROR_NOT_SAME_DEVICE:
      return Errno::cross_device;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
      return Errno::exists;
    case ERROR_BROKEN_PIPE:
      return Errno::broken_pipe;
    case ERROR_DISK_FULL:
      return Errno::no_space;
    case ERROR_DIR_NOT_EMPTY:
      return Errno::not_empty;
    case ERROR_NO_UNICODE_TRANSLATION:
      return Errno::illegal_sequence;
    default:
      return code >= ERROR_WRITE_PROTECT && code <= ERROR_LOCK_VIOLATION ? Errno::access_denied : Errno::invalid;
  }
}

// One a line, from errno 0. An empty line is a number that is not used.
constexpr char messages[] =
    "No error\nOperation not permitted\nNo such file or directory\nNo such process\nInterrupted function call\n"
    "Input/output error\nNo such device or address\nArg list too long\nExec format error\nBad file descriptor\n"
    "No child processes\nResource temporarily unavailable\nNot enough space\nPermission denied\nBad address\n\n"
    "Resource device\nFile exists\nImproper link\nNo such device\nNot a directory\nIs a directory\nInvalid argument\n"
    "Too many open files in system\nToo many open files\nInappropriate I/O control operation\n\nFile too large\n"
    "No space left on device\nInvalid seek\nRead-only file system\nToo many links\nBroken pipe\nDomain error\n"
    "Result too large\n\nResource deadlock avoided\n\nFilename too long\nNo locks available\n"
    "Function not implemented\nDirectory not empty\nIllegal byte sequence\n";
constexpr int message_count = 43;

// The same from 100, which only the UCRT has.
constexpr char posix_messages[] =
    "address in use\naddress not available\naddress family not supported\nconnection already in progress\n"
    "bad message\noperation canceled\nconnection aborted\nconnection refused\nconnection reset\n"
    "destination address required\nhost unreachable\nidentifier removed\noperation in progress\nalready connected\n"
    "too many symbolic link levels\nmessage size\nnetwork down\nnetwork reset\nnetwork unreachable\nno buffer space\n"
    "no message available\nno link\nno message\nno protocol option\nno stream resources\nnot a stream\n"
    "not connected\nstate not recoverable\nnot a socket\nnot supported\noperation not supported\n\n"
    "value too large\nowner dead\nprotocol error\nprotocol not supported\nwrong protocol type\nstream timeout\n"
    "timed out\ntext file busy\noperation would block\n";

std::string_view message_for(int number) {
  std::string_view rest = number >= 100 ? posix_messages : messages;
  std::string_view message;
  for (int line = number >= 100 ? 100 : 0; line <= number && !rest.empty(); ++line) {
    if (const std::string_view field = take_field(rest, "\n"); line == number) message = field;
  }
  return message.empty() ? "Unknown error" : message;
}

// What perror prints.
template <typename Char>
std::string current_message_after(const Char* subject) {
  const bool has_subject = subject != nullptr && subject[0] != 0;
  return concat(has_subject ? narrow(subject) + ": " : "", message_for(static_cast<int>(current_errno())), "\n");
}

template <typename Char>
Errno copy_message(Char* target, size_t capacity, std::string_view message) {
  if (target == nullptr || capacity == 0) return invalid_parameter();
  copy_terminated<Char>(target, text_as<Char>(message).substr(0, capacity - 1));
  return Errno::none;
}

template <typename Char>
Char* keep_message(std::string_view message) {
  auto& buffer = thread_texts<Char>().error_message;
  copy_message(buffer.data(), buffer.size(), message);
  return buffer.data();
}

template <typename Char>
Char* describe(int number) {
  return keep_message<Char>(message_for(number));
}

template <typename Char>
Errno describe_into(Char* target, size_t capacity, int number) {
  return copy_message(target, capacity, message_for(number));
}

template <typename Char>
Char* describe_current(const Char* subject) {
  return keep_message<Char>(current_message_after(subject));
}

template <typename Char>
Errno describe_current_into(Char* target, size_t capacity, const Char* subject) {
  return copy_checked<Char>(target, capacity, text_as<Char>(current_message_after(subject)));
}

template <typename Char>
void print_current(const Char* subject) {
  const std::string message = current_message_after(subject);
  write_descriptor(2, message.data(), message.size());
}

const char* const* message_list() {
  struct List {
    std::array<std::string, message_count + 1> texts;
    std::array<const char*, message_count + 1> pointers{};
    List() {
      for (size_t index = 0; index < texts.size(); ++index) {
        texts[index] = message_for(static_cast<int>(index));
        pointers[index] = texts[index].c_str();
      }
    }
  };
  static Immortal<List> list;
  return list->pointers.data();
}

void call_handler(const char16_t* expression, const char16_t* function, const char16_t* file, uint32_t line,
                  uintptr_t reserved) {
  InvalidParameterHandler handler = this_thread().invalid_parameter_handler;
  if (handler == nullptr) handler = process_handler;
  if (is_still_loaded(handler)) call_dll(handler, expression, function, file, line, reserved);
}

void call_handler_without_details() { call_handler(nullptr, nullptr, nullptr, 0, 0); }

[[noreturn]] void end_for_invalid_parameter() {
  seh::fail_with_backtrace("a DLL found an invalid parameter, and cannot go on");
}

}  // namespace

Errno current_errno() { return this_thread().error; }
Errno set_errno(Errno error) { return this_thread().error = error; }

Errno set_errno_from_system() {
  this_thread().system_error = last_error();
  return set_errno(errno_for(last_error()));
}

// The UCRT ends the process if no handler is set. That process is the host's, so the call fails instead, as in msvcrt.
Errno invalid_parameter(Errno error) {
  set_errno(error);
  call_handler_without_details();
  return error;
}

WIN32_EXPORT(crt, Errno*, _errno, ()) { return &this_thread().error; }
WIN32_EXPORT(crt, DWORD*, __doserrno, ()) { return &this_thread().system_error; }
WIN32_EXPORT(crt, Errno, _get_errno, (Errno * target)) { return store_checked(target, current_errno()); }
WIN32_EXPORT(crt, Errno, _get_doserrno, (DWORD * target)) { return store_checked(target, this_thread().system_error); }

WIN32_EXPORT(crt, Errno, _set_errno, (Errno error)) {
  set_errno(error);
  return Errno::none;
}

WIN32_EXPORT(crt, Errno, _set_doserrno, (DWORD code)) {
  this_thread().system_error = code;
  return Errno::none;
}

CRT_EXPORT_PAIR(strerror, _wcserror, describe);
CRT_EXPORT_PAIR(strerror_s, _wcserror_s, describe_into);
CRT_EXPORT_PAIR(_strerror, __wcserror, describe_current);
CRT_EXPORT_PAIR(_strerror_s, __wcserror_s, describe_current_into);
CRT_EXPORT_PAIR(perror, _wperror, print_current);
CRT_EXPORT(__sys_errlist, message_list);
WIN32_EXPORT(crt, const int*, __sys_nerr, ()) { return &message_count; }
WIN32_EXPORT_DATA(msvcrt, _sys_errlist, message_list());
WIN32_EXPORT_DATA(msvcrt, _sys_nerr, &message_count);

WIN32_EXPORT(crt, InvalidParameterHandler, _get_invalid_parameter_handler, ()) { return process_handler; }

WIN32_EXPORT(crt, InvalidParameterHandler, _set_invalid_parameter_handler, (InvalidParameterHandler handler)) {
  return process_handler.exchange(handler);
}

WIN32_EXPORT(crt, InvalidParameterHandler, _get_thread_local_invalid_parameter_handler, ()) {
  return this_thread().invalid_parameter_handler;
}

WIN32_EXPORT(crt, InvalidParameterHandler, _set_thread_local_invalid_parameter_handler,
             (InvalidParameterHandler handler)) {
  return std::exchange(this_thread().invalid_parameter_handler, handler);
}

CRT_EXPORT(_invalid_parameter, call_handler);
CRT_EXPORT(_invalid_parameter_noinfo, call_handler_without_details);
CRT_EXPORT(_invoke_watson, end_for_invalid_parameter);

WIN32_EXPORT(crt, void, _invalid_parameter_noinfo_noreturn, ()) {
  call_handler_without_details();
  end_for_invalid_parameter();
}

}  // namespace dlgraft::win32::crt
