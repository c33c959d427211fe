// What a DLL cannot have: child processes, named pipes, serial ports, a console's screen, and news of changed files.
#include "os/descriptor.h"
#include "win32/answers.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/process.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_CHILD_PROCESS_BLOCKED = 367, APPMODEL_ERROR_NO_PACKAGE = 15700;

// For what needs a kind of file that no handle leads to.
BOOL refuse_for_file(HANDLE handle) { return object_of<FileObject>(handle) ? failure(ERROR_INVALID_FUNCTION) : FALSE; }

// A terminal is a stream of characters, with no cells to address and no queue of events.
BOOL refuse_for_console(HANDLE handle) {
  const auto file = object_of<FileObject>(handle);
  return failure(file && os::terminal_of(file->file()) ? ERROR_NOT_SUPPORTED : ERROR_INVALID_HANDLE);
}

// A pipe of CreatePipe counts as a named one with a single instance, which blocks and carries bytes.
bool is_pipe(HANDLE handle) {
  const auto file = object_of<FileObject>(handle);
  return file && (file->type() == FileType::pipe || failure(ERROR_INVALID_FUNCTION, false));
}

BOOL get_pipe_state(HANDLE pipe, DWORD* state, DWORD* instances, DWORD* count, DWORD* timeout, void* user) {
  if (!is_pipe(pipe)) return FALSE;
  if (count != nullptr || timeout != nullptr || user != nullptr) return failure(ERROR_INVALID_PARAMETER);
  store_if_wanted(state, 0);
  store_if_wanted(instances, 1);
  return TRUE;
}

}  // namespace

WIN32_EXPORT_BOTH_AS(kernel32, CreateProcess, fails_with<ERROR_CHILD_PROCESS_BLOCKED>);
WIN32_EXPORT_BOTH_AS(kernel32, CreateJobObject, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_BOTH_AS(kernel32, OpenJobObject, fails_with<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_AS(kernel32, AssignProcessToJobObject, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(kernel32, SetInformationJobObject, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(kernel32, TerminateJobObject, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(kernel32, PssCaptureSnapshot, answers<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(kernel32, PssQuerySnapshot, answers<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(kernel32, PssFreeSnapshot, answers<ERROR_INVALID_HANDLE>);

// Null stands for the caller's own job.
WIN32_EXPORT(kernel32, BOOL, QueryInformationJobObject, (HANDLE job)) {
  return failure(job == nullptr ? ERROR_ACCESS_DENIED : ERROR_INVALID_HANDLE);
}

WIN32_EXPORT(kernel32, BOOL, IsProcessInJob, (HANDLE process, HANDLE job, BOOL* answer)) {
  if (job != nullptr || !is_this_process(process)) return failure(ERROR_INVALID_HANDLE);
  *answer = FALSE;
  return TRUE;
}

WIN32_EXPORT_BOTH_AS(kernel32, CreateNamedPipe, fails_with<ERROR_NOT_SUPPORTED, -1>);
WIN32_EXPORT_BOTH_AS(kernel32, WaitNamedPipe, fails_with<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(kernel32, CallNamedPipe, fails_with<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_AS(kernel32, ConnectNamedPipe, refuse_for_file);
WIN32_EXPORT_AS(kernel32, DisconnectNamedPipe, refuse_for_file);
WIN32_EXPORT_AS(kernel32, TransactNamedPipe, refuse_for_file);
WIN32_EXPORT_AS(kernel32, GetNamedPipeHandleStateA, get_pipe_state);
WIN32_EXPORT_AS(kernel32, GetNamedPipeHandleStateW, get_pipe_state);

WIN32_EXPORT(kernel32, BOOL, SetNamedPipeHandleState, (HANDLE pipe, const DWORD* mode, DWORD* count, DWORD* timeout)) {
  constexpr DWORD PIPE_NOWAIT = 1;
  if (!is_pipe(pipe)) return FALSE;
  if (count != nullptr || timeout != nullptr) return failure(ERROR_INVALID_PARAMETER);
  if (mode == nullptr || *mode == 0) return TRUE;
  return failure(*mode == PIPE_NOWAIT ? ERROR_NOT_SUPPORTED : ERROR_INVALID_PARAMETER);
}

WIN32_EXPORT_BOTH_AS(kernel32, QueryDosDevice, fails_with<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(kernel32, BuildCommDCB, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(kernel32, ClearCommBreak, refuse_for_file);
WIN32_EXPORT_AS(kernel32, ClearCommError, refuse_for_file);
WIN32_EXPORT_AS(kernel32, EscapeCommFunction, refuse_for_file);
WIN32_EXPORT_AS(kernel32, GetCommMask, refuse_for_file);
WIN32_EXPORT_AS(kernel32, GetCommModemStatus, refuse_for_file);
WIN32_EXPORT_AS(kernel32, GetCommState, refuse_for_file);
WIN32_EXPORT_AS(kernel32, GetCommTimeouts, refuse_for_file);
WIN32_EXPORT_AS(kernel32, PurgeComm, refuse_for_file);
WIN32_EXPORT_AS(kernel32, SetCommBreak, refuse_for_file);
WIN32_EXPORT_AS(kernel32, SetCommMask, refuse_for_file);
WIN32_EXPORT_AS(kernel32, SetCommState, refuse_for_file);
WIN32_EXPORT_AS(kernel32, SetCommTimeouts, refuse_for_file);
WIN32_EXPORT_AS(kernel32, SetupComm, refuse_for_file);
WIN32_EXPORT_AS(kernel32, WaitCommEvent, refuse_for_file);

WIN32_EXPORT_AS(kernel32, AllocConsole, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(kernel32, AttachConsole, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(kernel32, CreateConsoleScreenBuffer, fails_with<ERROR_INVALID_HANDLE, -1>);
WIN32_EXPORT_AS(kernel32, GenerateConsoleCtrlEvent, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_BOTH_AS(kernel32, FillConsoleOutputCharacter, refuse_for_console);
WIN32_EXPORT_BOTH_AS(kernel32, PeekConsoleInput, refuse_for_console);
WIN32_EXPORT_BOTH_AS(kernel32, ReadConsoleInput, refuse_for_console);
WIN32_EXPORT_BOTH_AS(kernel32, WriteConsoleInput, refuse_for_console);
WIN32_EXPORT_AS(kernel32, FillConsoleOutputAttribute, refuse_for_console);
WIN32_EXPORT_AS(kernel32, FlushConsoleInputBuffer, refuse_for_console);
WIN32_EXPORT_AS(kernel32, GetConsoleCursorInfo, refuse_for_console);
WIN32_EXPORT_AS(kernel32, GetConsoleScreenBufferInfoEx, refuse_for_console);
WIN32_EXPORT_AS(kernel32, GetNumberOfConsoleInputEvents, refuse_for_console);
WIN32_EXPORT_AS(kernel32, SetConsoleCursorInfo, refuse_for_console);
WIN32_EXPORT_AS(kernel32, SetConsoleCursorPosition, refuse_for_console);

// As on a file system that cannot watch its folders.
WIN32_EXPORT_AS(kernel32, ReadDirectoryChangesW, refuse_for_file);
WIN32_EXPORT_BOTH_AS(kernel32, FindFirstChangeNotification, fails_with<ERROR_INVALID_FUNCTION, -1>);

// The process is in no app package.
WIN32_EXPORT_AS(kernel32, GetCurrentPackageId, answers<APPMODEL_ERROR_NO_PACKAGE>);
WIN32_EXPORT_AS(kernel32, GetCurrentPackageFamilyName, answers<APPMODEL_ERROR_NO_PACKAGE>);
WIN32_EXPORT_AS(kernel32, GetCurrentPackageFullName, answers<APPMODEL_ERROR_NO_PACKAGE>);
WIN32_EXPORT_AS(kernel32, GetCurrentPackagePath, answers<APPMODEL_ERROR_NO_PACKAGE>);

}  // namespace dlgraft::win32
