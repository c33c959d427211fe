// The older ways to ask for random bytes.
#include "win32/bcrypt/random.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD NTE_BAD_UID = 0x80090001, NTE_BAD_KEYSET = 0x80090016;

// There are no stored keys, so no container has a name.
template <typename Char>
BOOL acquire_context(HANDLE* context, const Char* container) {
  if (context == nullptr) return failure(ERROR_INVALID_PARAMETER);
  if (!narrow(container).empty()) return failure(NTE_BAD_KEYSET);
  *context = open_handle(std::make_shared<RandomProvider>());
  return TRUE;
}

}  // namespace

WIN32_EXPORT_A_AND_W(advapi32, CryptAcquireContext, acquire_context);

WIN32_EXPORT(advapi32, BOOL, CryptReleaseContext, (HANDLE context)) {
  return close_random_provider(context) ? TRUE : failure(NTE_BAD_UID, FALSE);
}

WIN32_EXPORT(advapi32, BOOL, CryptGenRandom, (HANDLE context, DWORD size, std::byte* buffer)) {
  if (!object_of<RandomProvider>(context)) return failure(NTE_BAD_UID);
  return fill_with_random({buffer, size});
}

// RtlGenRandom.
WIN32_EXPORT(advapi32, BOOL, SystemFunction036, (std::byte * buffer, ULONG size)) {
  return fill_with_random({buffer, size});
}

}  // namespace dlgraft::win32
