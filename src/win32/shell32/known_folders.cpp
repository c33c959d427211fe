// The user's folders, where HOME has them. There is no shell.
#include "win32/answers.h"
#include "win32/combase/guids.h"
#include "win32/hresult.h"
#include "win32/kernel32/heap.h"
#include "win32/userenv/profile.h"

namespace dlgraft::win32 {
namespace {

constexpr HRESULT no_such_folder = hresult_of_error(ERROR_FILE_NOT_FOUND);

constexpr struct {
  int csidl;
  char id[37];
  char below_home[13];
} known_folders[] = {
    {0x28, "5e6c858f-0e22-4760-9afe-ea3317b67173", ""},
    {0x1a, "3eb685db-65f9-4cf6-a03a-e3ef65729f3d", ".config"},       // roaming application data
    {0x1c, "f1b32785-6fba-4fcf-9d55-7b8e7f157091", ".local/share"},  // local application data
    {0x05, "fdd39ad0-238f-46af-adb4-6c85480369c7", "Documents"},
    {0x10, "b4bfcc3a-db2c-424c-b029-7fe99a87c641", "Desktop"},
    {-1, "374de290-123f-4565-9164-39c4925e467b", "Downloads"},
};

template <typename Char>
HRESULT get_folder_path(HANDLE /*window*/, int csidl, HANDLE /*token*/, DWORD /*flags*/, Char* buffer) {
  constexpr int last_csidl = 0x3d;
  if (buffer == nullptr) return E_INVALIDARG;
  *buffer = 0;
  for (const auto& known : known_folders) {
    const auto folder = known.csidl == (csidl & 0xff) ? profile_folder(known.below_home) : std::nullopt;
    if (folder && copy_or_measure(*folder, buffer, MAX_PATH) < MAX_PATH) return S_OK;
  }
  return (csidl & 0xff) <= last_csidl ? no_such_folder : E_INVALIDARG;
}

template <typename Char>
BOOL get_special_folder_path(HANDLE window, Char* buffer, int csidl) {
  return get_folder_path(window, csidl, nullptr, 0, buffer) == S_OK;
}

}  // namespace

WIN32_EXPORT(shell32, HRESULT, SHGetKnownFolderPath,
             (const Guid* id, DWORD /*flags*/, HANDLE /*token*/, WCHAR** path)) {
  store_if_wanted(path, nullptr);
  if (id == nullptr || path == nullptr) return E_INVALIDARG;
  for (const auto& known : known_folders) {
    const auto folder = parse_guid(known.id) == *id ? profile_folder(known.below_home) : std::nullopt;
    if (!folder) continue;
    *path = local_copy<WCHAR>(to_utf16(*folder));
    return *path != nullptr ? S_OK : E_OUTOFMEMORY;
  }
  return no_such_folder;
}

WIN32_EXPORT_A_AND_W(shell32, SHGetFolderPath, get_folder_path);
WIN32_EXPORT_A_AND_W(shell32, SHGetSpecialFolderPath, get_special_folder_path);
WIN32_EXPORT_AS(shell32, SHGetDesktopFolder, clearing<0, void*, answers<E_FAIL>>);
WIN32_EXPORT_AS(shell32, SHGetSpecialFolderLocation, clearing<2, void*, answers<no_such_folder>>);
WIN32_EXPORT_BOTH_AS(shell32, ShellExecute, fails_with<ERROR_ACCESS_DENIED, /*SE_ERR_ACCESSDENIED*/ 5>);
WIN32_EXPORT_BOTH_AS(shell32, ShellExecuteEx, fails_with<ERROR_ACCESS_DENIED>);
WIN32_EXPORT_AS(shell32, IsUserAnAdmin, answers<FALSE>);
WIN32_EXPORT_BOTH_AS(shell32, Shell_NotifyIcon, answers<FALSE>);

}  // namespace dlgraft::win32
