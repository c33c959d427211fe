// There is no desktop: no windows, messages, monitors, clipboard or input.
#include "win32/answers.h"
#include "win32/kernel32/deadlines.h"
#include "win32/kernel32/waitable.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_INVALID_WINDOW_HANDLE = 1400, ERROR_CLIPBOARD_NOT_OPEN = 1418, ERROR_INVALID_THREAD_ID = 1444,
                ERROR_REQUIRES_INTERACTIVE_WINDOWSTATION = 1459;
constexpr auto no_desktop = fails_with<ERROR_REQUIRES_INTERACTIVE_WINDOWSTATION>;
constexpr auto no_such_window = fails_with<ERROR_INVALID_WINDOW_HANDLE>;

// It would wait for ever.
BOOL get_window_message(void* /*message*/, HANDLE window) {
  return failure(window != nullptr ? ERROR_INVALID_WINDOW_HANDLE : ERROR_REQUIRES_INTERACTIVE_WINDOWSTATION, -1);
}

}  // namespace

// No input comes, so a wait for all, which includes input, can only run out.
WIN32_EXPORT(user32, DWORD, MsgWaitForMultipleObjectsEx,
             (DWORD count, const HANDLE* handles, DWORD milliseconds, DWORD /*input*/, DWORD flags)) {
  constexpr DWORD MWMO_WAITALL = 1, MWMO_ALERTABLE = 2, most_handles = 63;
  const BOOL is_alertable = (flags & MWMO_ALERTABLE) != 0;
  if (count > most_handles) return failure(ERROR_INVALID_PARAMETER, INFINITE);
  if (count != 0 && !(flags & MWMO_WAITALL)) {
    return wait_for_handles({handles, count}, false, deadline_after(milliseconds), is_alertable);
  }
  const DWORD interruption = sleep_until(deadline_after(milliseconds), is_alertable);
  return interruption != 0 ? interruption : DWORD{WAIT_TIMEOUT};
}

WIN32_EXPORT(user32, DWORD, MsgWaitForMultipleObjects,
             (DWORD count, const HANDLE* handles, BOOL for_all, DWORD milliseconds, DWORD input)) {
  return api_MsgWaitForMultipleObjectsEx(count, handles, milliseconds, input, for_all ? 1 : 0);
}

WIN32_EXPORT_BOTH_AS(user32, GetMessage, get_window_message);
WIN32_EXPORT_BOTH_AS(user32, PostThreadMessage, fails_with<ERROR_INVALID_THREAD_ID>);
WIN32_EXPORT_AS(user32, WaitForInputIdle, fails_with<ERROR_REQUIRES_INTERACTIVE_WINDOWSTATION, -1>);

// What needs a desktop.
WIN32_EXPORT_BOTH_AS(user32, CreateWindowEx, no_desktop);
WIN32_EXPORT_BOTH_AS(user32, MessageBox, no_desktop);
WIN32_EXPORT_BOTH_AS(user32, MessageBoxEx, no_desktop);
WIN32_EXPORT_AS(user32, MessageBeep, no_desktop);
WIN32_EXPORT_AS(user32, GetProcessWindowStation, no_desktop);
WIN32_EXPORT_AS(user32, GetThreadDesktop, no_desktop);
WIN32_EXPORT_AS(user32, OpenInputDesktop, no_desktop);
WIN32_EXPORT_AS(user32, OpenClipboard, no_desktop);
WIN32_EXPORT_AS(user32, GetDC, no_desktop);
WIN32_EXPORT_AS(user32, GetCursorPos, no_desktop);
WIN32_EXPORT_AS(user32, GetCaretPos, no_desktop);
WIN32_EXPORT_AS(user32, GetLastInputInfo, no_desktop);
WIN32_EXPORT_AS(user32, SetTimer, no_desktop);
WIN32_EXPORT_BOTH_AS(user32, SetWindowsHookEx, no_desktop);
WIN32_EXPORT_AS(user32, SendInput, no_desktop);
WIN32_EXPORT_BOTH_AS(user32, SystemParametersInfo, no_desktop);
WIN32_EXPORT_BOTH_AS(user32, LoadIcon, no_desktop);
WIN32_EXPORT_BOTH_AS(user32, LoadCursor, no_desktop);
WIN32_EXPORT_BOTH_AS(user32, RegisterDeviceNotification, no_desktop);

// What takes a window, or something else of which there is none.
WIN32_EXPORT_AS(user32, DestroyWindow, no_such_window);
WIN32_EXPORT_AS(user32, ShowWindow, no_such_window);
WIN32_EXPORT_AS(user32, GetClientRect, no_such_window);
WIN32_EXPORT_AS(user32, GetWindowRect, no_such_window);
WIN32_EXPORT_BOTH_AS(user32, GetWindowText, no_such_window);
WIN32_EXPORT_BOTH_AS(user32, GetClassName, no_such_window);
WIN32_EXPORT_BOTH_AS(user32, GetWindowLong, no_such_window);
WIN32_EXPORT_BOTH_AS(user32, GetWindowLongPtr, no_such_window);
WIN32_EXPORT_BOTH_AS(user32, SetWindowLong, no_such_window);
WIN32_EXPORT_AS(user32, EnumChildWindows, no_such_window);
WIN32_EXPORT_AS(user32, GetParent, no_such_window);
WIN32_EXPORT_AS(user32, GetWindow, no_such_window);

WIN32_EXPORT_BOTH_AS(user32, SetWindowLongPtr, no_such_window);
WIN32_EXPORT_AS(user32, GetWindowThreadProcessId, no_such_window);
WIN32_EXPORT_BOTH_AS(user32, PostMessage, no_such_window);
WIN32_EXPORT_BOTH_AS(user32, SendMessage, no_such_window);
WIN32_EXPORT_BOTH_AS(user32, SendMessageTimeout, no_such_window);
WIN32_EXPORT_AS(user32, KillTimer, no_such_window);
WIN32_EXPORT_BOTH_AS(user32, GetUserObjectInformation, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(user32, UnregisterDeviceNotification, fails_with<ERROR_INVALID_HANDLE>);
WIN32_EXPORT_AS(user32, CloseClipboard, fails_with<ERROR_CLIPBOARD_NOT_OPEN>);
WIN32_EXPORT_AS(user32, EmptyClipboard, fails_with<ERROR_CLIPBOARD_NOT_OPEN>);
WIN32_EXPORT_AS(user32, GetClipboardData, fails_with<ERROR_CLIPBOARD_NOT_OPEN>);
WIN32_EXPORT_AS(user32, SetClipboardData, fails_with<ERROR_CLIPBOARD_NOT_OPEN>);

// Questions to which the answer is none, or zero.
WIN32_EXPORT_AS(user32, GetSystemMetrics, answers<0>);
WIN32_EXPORT_AS(user32, GetDesktopWindow, answers<0>);
WIN32_EXPORT_AS(user32, GetActiveWindow, answers<0>);
WIN32_EXPORT_AS(user32, GetForegroundWindow, answers<0>);
WIN32_EXPORT_AS(user32, GetShellWindow, answers<0>);
WIN32_EXPORT_AS(user32, GetFocus, answers<0>);
WIN32_EXPORT_AS(user32, GetCapture, answers<0>);
WIN32_EXPORT_BOTH_AS(user32, FindWindow, answers<0>);
WIN32_EXPORT_BOTH_AS(user32, FindWindowEx, answers<0>);
WIN32_EXPORT_AS(user32, IsWindow, answers<0>);
WIN32_EXPORT_AS(user32, IsWindowVisible, answers<0>);
WIN32_EXPORT_AS(user32, MonitorFromPoint, answers<0>);
WIN32_EXPORT_AS(user32, MonitorFromWindow, answers<0>);
WIN32_EXPORT_BOTH_AS(user32, GetMonitorInfo, answers<0>);
WIN32_EXPORT_BOTH_AS(user32, EnumDisplayDevices, answers<0>);
WIN32_EXPORT_BOTH_AS(user32, EnumDisplaySettings, answers<0>);
WIN32_EXPORT_AS(user32, ReleaseDC, answers<0>);
WIN32_EXPORT_AS(user32, GetClipboardOwner, answers<0>);
WIN32_EXPORT_AS(user32, GetClipboardViewer, answers<0>);
WIN32_EXPORT_AS(user32, GetOpenClipboardWindow, answers<0>);
WIN32_EXPORT_AS(user32, IsClipboardFormatAvailable, answers<0>);
WIN32_EXPORT_AS(user32, GetKeyState, answers<0>);
WIN32_EXPORT_AS(user32, GetAsyncKeyState, answers<0>);
WIN32_EXPORT_AS(user32, GetKeyboardLayout, answers<0>);
WIN32_EXPORT_AS(user32, GetInputState, answers<0>);
WIN32_EXPORT_AS(user32, GetQueueStatus, answers<0>);
WIN32_EXPORT_AS(user32, GetMessagePos, answers<0>);
WIN32_EXPORT_AS(user32, GetMessageTime, answers<0>);
WIN32_EXPORT_BOTH_AS(user32, PeekMessage, answers<0>);
WIN32_EXPORT_AS(user32, TranslateMessage, answers<0>);
WIN32_EXPORT_BOTH_AS(user32, DispatchMessage, answers<0>);
WIN32_EXPORT_BOTH_AS(user32, DefWindowProc, answers<0>);
WIN32_EXPORT_AS(user32, PostQuitMessage, answers<0>);

// These succeed, with nothing to tell their callback.
WIN32_EXPORT_AS(user32, EnumWindows, answers<TRUE>);
WIN32_EXPORT_AS(user32, EnumDisplayMonitors, answers<TRUE>);

}  // namespace dlgraft::win32
