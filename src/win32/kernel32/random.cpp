// Windows' several ways to ask for random bytes. No other cryptography is provided.
#include "win32/kernel32/random.h"

#include "base/units.h"
#include "os/system.h"
#include "win32/kernel32/handles.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD NTE_BAD_UID = 0x80090001, NTE_BAD_KEYSET = 0x80090016;
constexpr NTSTATUS STATUS_UNSUCCESSFUL = 0xc0000001, STATUS_INVALID_HANDLE = 0xc0000008,
                   STATUS_INVALID_PARAMETER = 0xc000000d, STATUS_NOT_FOUND = 0xc0000225;

class RandomProvider final : public ObjectOfKind<ObjectKind::random> {};

bool close_provider(HANDLE handle) { return object_of<RandomProvider>(handle) && close_handle(handle); }

// There are no stored keys, so no container has a name.
template <typename Char>
BOOL acquire_context(HANDLE* context, const Char* container) {
  if (context == nullptr) return failure(ERROR_INVALID_PARAMETER);
  if (!narrow(container).empty()) return failure(NTE_BAD_KEYSET);
  *context = open_handle(std::make_shared<RandomProvider>());
  return TRUE;
}

}  // namespace

bool fill_with_random(std::span<std::byte> buffer) { return succeeded(os::random_bytes(buffer)); }

WIN32_EXPORT_A_AND_W(advapi32, CryptAcquireContext, acquire_context);

WIN32_EXPORT(advapi32, BOOL, CryptReleaseContext, (HANDLE context)) {
  return close_provider(context) ? TRUE : failure(NTE_BAD_UID, FALSE);
}

WIN32_EXPORT(advapi32, BOOL, CryptGenRandom, (HANDLE context, DWORD size, std::byte* buffer)) {
  if (!object_of<RandomProvider>(context)) return failure(NTE_BAD_UID);
  return fill_with_random({buffer, size});
}

// RtlGenRandom.
WIN32_EXPORT(advapi32, BOOL, SystemFunction036, (std::byte * buffer, ULONG size)) {
  return fill_with_random({buffer, size});
}

WIN32_EXPORT(bcrypt, BOOL, ProcessPrng, (std::byte * buffer, SIZE_T size)) { return fill_with_random({buffer, size}); }

WIN32_EXPORT(bcrypt, NTSTATUS, BCryptOpenAlgorithmProvider, (HANDLE * provider, const WCHAR* algorithm)) {
  if (provider == nullptr || algorithm == nullptr) return STATUS_INVALID_PARAMETER;
  if (narrow(algorithm) != "RNG") return STATUS_NOT_FOUND;
  *provider = open_handle(std::make_shared<RandomProvider>());
  return 0;
}

WIN32_EXPORT(bcrypt, NTSTATUS, BCryptCloseAlgorithmProvider, (HANDLE provider)) {
  return close_provider(provider) ? 0 : STATUS_INVALID_HANDLE;
}

WIN32_EXPORT(bcrypt, NTSTATUS, BCryptGenRandom, (HANDLE provider, std::byte* buffer, ULONG size, ULONG flags)) {
  constexpr ULONG BCRYPT_USE_SYSTEM_PREFERRED_RNG = 2;
  constexpr Address BCRYPT_RNG_ALG_HANDLE(0x81);
  const bool is_valid = provider == nullptr
                            ? (flags & BCRYPT_USE_SYSTEM_PREFERRED_RNG) != 0
                            : address_of(provider) == BCRYPT_RNG_ALG_HANDLE || object_of<RandomProvider>(provider);
  if (!is_valid) return STATUS_INVALID_HANDLE;
  if (buffer == nullptr) return STATUS_INVALID_PARAMETER;
  return fill_with_random({buffer, size}) ? 0 : STATUS_UNSUCCESSFUL;
}

}  // namespace dlgraft::win32
