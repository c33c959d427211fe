// What a DLL cannot have: child processes, named pipes, serial ports, a console's screen, and news of changed files.
#include "os/descriptor.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_CHILD_PROCESS_BLOCKED = 367;

// The result is as wide as a handle, so that it is null as well as FALSE.
template <DWORD error, LONG_PTR result = 0>
LONG_PTR refuse() {
  return failure(error, result);
}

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

// These return their error.
template <DWORD error>
DWORD refuse_snapshot() {
  return error;
}

}  // namespace

#define REFUSED(name, ...) WIN32_EXPORT_AS(kernel32, name, __VA_ARGS__)
#define REFUSED_A_AND_W(name, ...) \
  REFUSED(name##A, __VA_ARGS__);   \
  REFUSED(name##W, __VA_ARGS__)

REFUSED_A_AND_W(CreateProcess, refuse<ERROR_CHILD_PROCESS_BLOCKED>);
REFUSED_A_AND_W(CreateJobObject, refuse<ERROR_NOT_SUPPORTED>);
REFUSED_A_AND_W(OpenJobObject, refuse<ERROR_FILE_NOT_FOUND>);
REFUSED(AssignProcessToJobObject, refuse<ERROR_INVALID_HANDLE>);
REFUSED(SetInformationJobObject, refuse<ERROR_INVALID_HANDLE>);
REFUSED(TerminateJobObject, refuse<ERROR_INVALID_HANDLE>);
REFUSED(PssCaptureSnapshot, refuse_snapshot<ERROR_NOT_SUPPORTED>);
REFUSED(PssQuerySnapshot, refuse_snapshot<ERROR_INVALID_HANDLE>);
REFUSED(PssFreeSnapshot, refuse_snapshot<ERROR_INVALID_HANDLE>);

// Null stands for the caller's own job.
WIN32_EXPORT(kernel32, BOOL, QueryInformationJobObject, (HANDLE job)) {
  return failure(job == nullptr ? ERROR_ACCESS_DENIED : ERROR_INVALID_HANDLE);
}

WIN32_EXPORT(kernel32, BOOL, IsProcessInJob, (HANDLE process, HANDLE job, BOOL* answer)) {
  if (job != nullptr || !is_this_process(process)) return failure(ERROR_INVALID_HANDLE);
  *answer = FALSE;
  return TRUE;
}

REFUSED_A_AND_W(CreateNamedPipe, refuse<ERROR_NOT_SUPPORTED, -1>);
REFUSED_A_AND_W(WaitNamedPipe, refuse<ERROR_FILE_NOT_FOUND>);
REFUSED_A_AND_W(CallNamedPipe, refuse<ERROR_FILE_NOT_FOUND>);
REFUSED(ConnectNamedPipe, refuse_for_file);
REFUSED(DisconnectNamedPipe, refuse_for_file);
REFUSED(TransactNamedPipe, refuse_for_file);
WIN32_EXPORT_AS(kernel32, GetNamedPipeHandleStateA, get_pipe_state);
WIN32_EXPORT_AS(kernel32, GetNamedPipeHandleStateW, get_pipe_state);

WIN32_EXPORT(kernel32, BOOL, SetNamedPipeHandleState, (HANDLE pipe, const DWORD* mode, DWORD* count, DWORD* timeout)) {
  constexpr DWORD PIPE_NOWAIT = 1;
  if (!is_pipe(pipe)) return FALSE;
  if (count != nullptr || timeout != nullptr) return failure(ERROR_INVALID_PARAMETER);
  if (mode == nullptr || *mode == 0) return TRUE;
  return failure(*mode == PIPE_NOWAIT ? ERROR_NOT_SUPPORTED : ERROR_INVALID_PARAMETER);
}

REFUSED_A_AND_W(QueryDosDevice, refuse<ERROR_FILE_NOT_FOUND>);
REFUSED_A_AND_W(BuildCommDCB, refuse<ERROR_NOT_SUPPORTED>);
REFUSED(ClearCommBreak, refuse_for_file);
REFUSED(ClearCommError, refuse_for_file);
REFUSED(EscapeCommFunction, refuse_for_file);
REFUSED(GetCommMask, refuse_for_file);
REFUSED(GetCommModemStatus, refuse_for_file);
REFUSED(GetCommState, refuse_for_file);
REFUSED(GetCommTimeouts, refuse_for_file);
REFUSED(PurgeComm, refuse_for_file);
REFUSED(SetCommBreak, refuse_for_file);
REFUSED(SetCommMask, refuse_for_file);
REFUSED(SetCommState, refuse_for_file);
REFUSED(SetCommTimeouts, refuse_for_file);
REFUSED(SetupComm, refuse_for_file);
REFUSED(WaitCommEvent, refuse_for_file);

REFUSED(AllocConsole, refuse<ERROR_NOT_SUPPORTED>);
REFUSED(AttachConsole, refuse<ERROR_INVALID_HANDLE>);
REFUSED(CreateConsoleScreenBuffer, refuse<ERROR_INVALID_HANDLE, -1>);
REFUSED(GenerateConsoleCtrlEvent, refuse<ERROR_INVALID_HANDLE>);
REFUSED_A_AND_W(FillConsoleOutputCharacter, refuse_for_console);
REFUSED_A_AND_W(PeekConsoleInput, refuse_for_console);
REFUSED_A_AND_W(ReadConsoleInput, refuse_for_console);
REFUSED_A_AND_W(WriteConsoleInput, refuse_for_console);
REFUSED(FillConsoleOutputAttribute, refuse_for_console);
REFUSED(FlushConsoleInputBuffer, refuse_for_console);
REFUSED(GetConsoleCursorInfo, refuse_for_console);
REFUSED(GetConsoleScreenBufferInfoEx, refuse_for_console);
REFUSED(GetNumberOfConsoleInputEvents, refuse_for_console);
REFUSED(SetConsoleCursorInfo, refuse_for_console);
REFUSED(SetConsoleCursorPosition, refuse_for_console);

// As on a file system that cannot watch its folders.
REFUSED(ReadDirectoryChangesW, refuse_for_file);
REFUSED_A_AND_W(FindFirstChangeNotification, refuse<ERROR_INVALID_FUNCTION, -1>);

}  // namespace dlgraft::win32
