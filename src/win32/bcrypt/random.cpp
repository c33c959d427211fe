// Random bytes. No other cryptography is provided.
#include "win32/bcrypt/random.h"

#include "base/units.h"
#include "os/system.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr NTSTATUS STATUS_UNSUCCESSFUL = 0xc0000001, STATUS_INVALID_HANDLE = 0xc0000008,
                   STATUS_INVALID_PARAMETER = 0xc000000d, STATUS_NOT_FOUND = 0xc0000225;

}  // namespace

bool fill_with_random(std::span<std::byte> buffer) { return succeeded(os::random_bytes(buffer)); }

WIN32_EXPORT(bcrypt, BOOL, ProcessPrng, (std::byte * buffer, SIZE_T size)) { return fill_with_random({buffer, size}); }

WIN32_EXPORT(bcrypt, NTSTATUS, BCryptOpenAlgorithmProvider, (HANDLE * provider, const WCHAR* algorithm)) {
  if (provider == nullptr || algorithm == nullptr) return STATUS_INVALID_PARAMETER;
  if (narrow(algorithm) != "RNG") return STATUS_NOT_FOUND;
  *provider = open_handle(std::make_shared<RandomProvider>());
  return 0;
}

WIN32_EXPORT(bcrypt, NTSTATUS, BCryptCloseAlgorithmProvider, (HANDLE provider)) {
  return close_random_provider(provider) ? 0 : STATUS_INVALID_HANDLE;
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
