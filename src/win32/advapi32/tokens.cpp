// Who the process is: the host's user, with no privileges. No thread impersonates another.
#include "base/text.h"
#include "os/process.h"
#include "os/system.h"
#include "pe/names.h"
#include "win32/advapi32/sids.h"
#include "win32/answers.h"
#include "win32/kernel32/process.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_NO_TOKEN = 1008, ERROR_NOT_ALL_ASSIGNED = 1300, ERROR_NO_SUCH_PRIVILEGE = 1313,
                ERROR_NONE_MAPPED = 1332;

class Token final : public ObjectOfKind<ObjectKind::token> {};

// Sets the last error if it is not.
bool is_token(HANDLE handle) {
  enum PseudoHandle { of_process = -4, of_thread = -5, effective = -6 };
  const auto number = reinterpret_cast<intptr_t>(handle);
  if (number == of_thread) return failure(ERROR_NO_TOKEN);
  return number == of_process || number == effective || object_of<Token>(handle);
}

// Where GetTokenInformation writes.
struct TokenAnswer {
  std::byte* buffer;
  DWORD capacity;
  DWORD* needed;

  bool has_room(size_t size) const {
    *needed = static_cast<DWORD>(size);
    return buffer != nullptr && size <= capacity ? true : failure(ERROR_INSUFFICIENT_BUFFER, false);
  }

  bool give(DWORD number) const { return has_room(sizeof number) && std::memcpy(buffer, &number, sizeof number); }

  // `words` come first, and the one at `pointer` is made to point at the SID, which follows them.
  bool give(const Sid& sid, std::initializer_list<uint64_t> words, size_t pointer = 0) const {
    const size_t start = words.size() * sizeof(uint64_t);
    if (!has_room(start + sid.size())) return false;
    std::memcpy(buffer, words.begin(), start);
    const void* copy = std::memcpy(buffer + start, &sid, sid.size());
    std::memcpy(buffer + pointer * sizeof copy, static_cast<const void*>(&copy), sizeof copy);
    return true;
  }
};

template <typename Char>
BOOL look_up_privilege(const Char* /*machine*/, const Char* name, std::array<DWORD, 2>* luid) {
  std::string_view in_order =
      "CreateToken AssignPrimaryToken LockMemory IncreaseQuota MachineAccount Tcb Security TakeOwnership LoadDriver "
      "SystemProfile Systemtime ProfileSingleProcess IncreaseBasePriority CreatePagefile CreatePermanent Backup "
      "Restore "
      "Shutdown Debug Audit SystemEnvironment ChangeNotify RemoteShutdown Undock SyncAgent EnableDelegation "
      "ManageVolume "
      "Impersonate CreateGlobal TrustedCredManAccess Relabel IncreaseWorkingSet TimeZone CreateSymbolicLink";
  for (DWORD number = 2; !in_order.empty(); ++number) {
    if (!pe::same_name(narrow(name), concat("Se", take_field(in_order, " "), "Privilege"))) continue;
    *luid = {number, 0};
    return TRUE;
  }
  return failure(ERROR_NO_SUCH_PRIVILEGE);
}

template <typename Char>
BOOL get_user_name(Char* buffer, DWORD* size) {
  const auto name = os::login_name();
  if (!name) return failure(ERROR_NOT_FOUND);
  if (!copy_and_update_size(*name, buffer, size, ERROR_INSUFFICIENT_BUFFER)) return FALSE;
  ++*size;  // unlike its siblings, it counts the terminator
  return TRUE;
}

}  // namespace

WIN32_EXPORT(advapi32, BOOL, OpenProcessToken, (HANDLE process, DWORD /*access*/, HANDLE* token)) {
  if (token == nullptr) return failure(ERROR_NOACCESS);
  *token = is_this_process(process) ? open_handle(std::make_shared<Token>()) : nullptr;
  return *token != nullptr;
}

WIN32_EXPORT(advapi32, BOOL, OpenThreadToken, (HANDLE thread, DWORD /*access*/, BOOL /*as_self*/, HANDLE* token)) {
  store_if_wanted(token, nullptr);
  return object_of(thread, ObjectKind::thread) ? failure(ERROR_NO_TOKEN, FALSE) : FALSE;
}

WIN32_EXPORT(advapi32, BOOL, GetTokenInformation,
             (HANDLE token, DWORD topic, std::byte* buffer, DWORD capacity, DWORD* needed)) {
  enum Topic {
    user = 1,
    groups,
    privileges,
    owner,
    type = 8,
    session = 12,
    elevation_type = 18,
    elevation = 20,
    integrity = 25,
    is_app_container = 29
  };
  constexpr uint64_t always_enabled = 0x7, integrity_label = 0x60;
  constexpr DWORD primary = 1, default_elevation = 1, medium_integrity = 0x2000;
  if (needed == nullptr) return failure(ERROR_NOACCESS);
  if (!is_token(token)) return FALSE;
  const TokenAnswer answer{buffer, capacity, needed};
  switch (topic) {
    case user:
      return answer.give(sid_of_user(os::user_id()), {0, 0});
    case owner:
      return answer.give(sid_of_user(os::user_id()), {0});
    case groups:
      return answer.give(sid_of_everyone(), {1, 0, always_enabled}, 1);
    case integrity:
      return answer.give(Sid(16, {medium_integrity}), {0, integrity_label});
    case type:
      return answer.give(primary);
    case elevation_type:
      return answer.give(default_elevation);
    case privileges:
    case session:
    case elevation:
    case is_app_container:
      return answer.give(0);
    default:
      return failure(ERROR_INVALID_PARAMETER);
  }
}

WIN32_EXPORT(advapi32, BOOL, CheckTokenMembership, (HANDLE token, const Sid* sid, BOOL* is_member)) {
  if (token != nullptr && !is_token(token)) return FALSE;
  *is_member = *sid == sid_of_everyone() || *sid == sid_of_user(os::user_id());
  return TRUE;
}

// As on Windows, it succeeds, and the last error says that the token lacks what was asked for.
WIN32_EXPORT(advapi32, BOOL, AdjustTokenPrivileges,
             (HANDLE token, BOOL disables_all, const DWORD* count, DWORD capacity, std::byte* previous,
              DWORD* needed)) {
  if (!is_token(token)) return FALSE;
  if (!disables_all && count == nullptr) return failure(ERROR_INVALID_PARAMETER);
  if (previous != nullptr && needed == nullptr) return failure(ERROR_NOACCESS);
  if (previous != nullptr && !TokenAnswer{previous, capacity, needed}.give(0)) return FALSE;
  return failure(disables_all || *count == 0 ? 0 : ERROR_NOT_ALL_ASSIGNED, TRUE);
}

WIN32_EXPORT_A_AND_W(advapi32, LookupPrivilegeValue, look_up_privilege);
WIN32_EXPORT_A_AND_W(advapi32, GetUserName, get_user_name);
WIN32_EXPORT_BOTH_AS(advapi32, LookupAccountSid, fails_with<ERROR_NONE_MAPPED>);
WIN32_EXPORT_BOTH_AS(advapi32, LookupAccountName, fails_with<ERROR_NONE_MAPPED>);
WIN32_EXPORT_AS(advapi32, ImpersonateSelf, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(advapi32, DuplicateToken, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(advapi32, DuplicateTokenEx, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(advapi32, RevertToSelf, answers<TRUE>);

}  // namespace dlgraft::win32
