// Every certificate store is empty, and stays so.
#include <algorithm>

#include "base/units.h"
#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD CRYPT_E_NOT_FOUND = 0x80092004;
struct CertificateStore;

}  // namespace

// Only stores in memory and those of the system: one from a file or a message would have contents.
WIN32_EXPORT(crypt32, HANDLE, CertOpenStore, (const char* provider)) {
  // In memory, a collection, and the A and W forms of the system's stores and of their parts in the registry.
  constexpr uint64_t empty_kinds[] = {2, 11, 9, 10, 12, 13};
  const uint64_t number = address_of(provider).value;
  const bool is_empty = number > 0xffff ? narrow(provider) == "Memory" || narrow(provider) == "System"
                                        : std::ranges::count(empty_kinds, number) != 0;
  return is_empty ? empty_collection<CertificateStore>() : failure<HANDLE>(ERROR_FILE_NOT_FOUND);
}

WIN32_EXPORT_BOTH_AS(crypt32, CertOpenSystemStore, empty_collection<CertificateStore>);
WIN32_EXPORT_AS(crypt32, CertAddStoreToCollection, if_collection<CertificateStore, answers<TRUE>>);
WIN32_EXPORT_AS(crypt32, CertCloseStore, answers<TRUE>);
WIN32_EXPORT_AS(crypt32, CertFreeCertificateContext, answers<TRUE>);
WIN32_EXPORT_AS(crypt32, CertFreeCRLContext, answers<TRUE>);
WIN32_EXPORT_AS(crypt32, CertEnumCertificatesInStore, fails_with<CRYPT_E_NOT_FOUND>);
WIN32_EXPORT_AS(crypt32, CertEnumCRLsInStore, fails_with<CRYPT_E_NOT_FOUND>);
WIN32_EXPORT_AS(crypt32, CertFindCertificateInStore, fails_with<CRYPT_E_NOT_FOUND>);
WIN32_EXPORT_AS(crypt32, CertCreateCertificateContext, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(crypt32, CertAddEncodedCertificateToStore, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(crypt32, CertCreateCertificateChainEngine, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(crypt32, CertGetCertificateChain, fails_with<ERROR_NOT_SUPPORTED>);

}  // namespace dlgraft::win32
