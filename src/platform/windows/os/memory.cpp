// What Windows has of os/memory.h and os/written_image.h. A Mapping is one whole allocation.
#include "os/memory.h"

#include "os/written_image.h"
#include "platform/windows/system.h"

namespace dlgraft::os {
namespace {

DWORD page_flags(Protection protection) {
  if (protection.execute) return protection.write ? PAGE_EXECUTE_READWRITE : PAGE_EXECUTE_READ;
  if (protection.write) return PAGE_READWRITE;
  return protection.read ? PAGE_READONLY : PAGE_NOACCESS;
}

Error forbidden_by_policy(std::string_view rule) {
  return fail(DLGRAFT_ERROR_PERMISSION_DENIED, "the process's policy ", rule,
              ", so only LoadLibrary can load code into it");
}

constexpr std::string_view no_dynamic_code = "forbids dynamic code (Arbitrary Code Guard)";

// Windows checks signatures only where it maps an image itself. A copy must not be a way around that.
Result<void> check_code_policy() {
  PROCESS_MITIGATION_BINARY_SIGNATURE_POLICY signatures{};
  GetProcessMitigationPolicy(GetCurrentProcess(), ProcessSignaturePolicy, &signatures, sizeof signatures);
  if (signatures.MicrosoftSignedOnly || signatures.StoreSignedOnly || signatures.MitigationOptIn) {
    return forbidden_by_policy("allows only signed code (Code Integrity Guard)");
  }
  PROCESS_MITIGATION_DYNAMIC_CODE_POLICY code{};
  GetProcessMitigationPolicy(GetCurrentProcess(), ProcessDynamicCodePolicy, &code, sizeof code);
  return code.ProhibitDynamicCode && !code.AllowThreadOptOut ? forbidden_by_policy(no_dynamic_code) : Result<void>();
}

}  // namespace

size_t page_size() { return 4096; }

Error noexec_mount_error() { return platform::windows_error(ERROR_ACCESS_DENIED, "its volume allows no programs"); }

Mapping::~Mapping() {
  if (!range_.empty()) VirtualFree(data(), 0, MEM_RELEASE);
}

Result<Mapping> Mapping::anonymous_at(Address address, size_t size, Protection protection) {
  void* const start = VirtualAlloc(pointer_to(address), size, MEM_RESERVE | MEM_COMMIT, page_flags(protection));
  if (start == nullptr) return platform::windows_error(GetLastError(), "cannot map memory");
  Mapping mapping(start, align_up(size, page_size()));
  if (address == Address() || address_of(start) == address) return mapping;
  return platform::windows_error(ERROR_INVALID_ADDRESS, "cannot map memory");
}

// Each allocation starts at a multiple of 64 KiB. For more, the caller takes more and starts further in.
Result<Mapping> Mapping::anonymous(size_t size, Protection protection, size_t /*alignment*/, size_t /*skew*/) {
  return anonymous_at(Address(), size, protection);
}

Result<Mapping> Mapping::of_file(const File& file, FileOffset offset, size_t size, Protection protection) {
  DLGRAFT_TRY_ASSIGN(Mapping copy, anonymous(size, read_write));
  DLGRAFT_TRY(file.read_at(offset, copy.range().first(size)));
  DLGRAFT_TRY(protect(copy.range(), protection));
  return copy;
}

Result<void> protect(MemoryRange range, Protection protection) {
  if (protection.execute) DLGRAFT_TRY(check_code_policy());
  if (DWORD old = 0; !VirtualProtect(range.data(), range.size(), page_flags(protection), &old)) {
    const DWORD code = GetLastError();
    return code == ERROR_DYNAMIC_CODE_BLOCKED ? forbidden_by_policy(no_dynamic_code)
                                              : platform::windows_error(code, "cannot protect memory");
  }
  if (protection.execute) FlushInstructionCache(GetCurrentProcess(), range.data(), range.size());
  return {};
}

Result<void> protect_written_image(MemoryRange /*image*/, std::span<const ProtectedPages> runs, MemfdName /*memfd*/) {
  for (const auto& [range, protection] : runs) {
    if (protection != read_write) DLGRAFT_TRY(protect(range, protection));
  }
  return {};
}

}  // namespace dlgraft::os
