// Wine enforces no policy, so these tests put a function that answers as Windows would in this program's own imports.
#include "support/dlls.h"
#include "support/expect.h"
#include "windows/support/system.h"

extern "C" void* __imp_VirtualProtect;
extern "C" void* __imp_GetProcessMitigationPolicy;

namespace dlgraft::test {
namespace {

class Policy : public testing::Test {
 protected:
  ~Policy() override {
    if (slot_ != nullptr) replace(*slot_, original_);
  }

  template <typename Function>
  void replace(void*& slot, Function* function) {
    DWORD old = 0;
    protect_(&slot, sizeof slot, PAGE_READWRITE, &old);
    slot_ = &slot;
    original_ = std::exchange(slot, reinterpret_cast<void*>(function));
  }

  static void expect_refusal(const char* reason) {
    for (const std::string& path : {dll_path("basic"), fixture_path("windows_host/libscale.so")}) {
      const DllFailure failure = load_failure(path);
      EXPECT_EQ(failure.code, DLGRAFT_ERROR_PERMISSION_DENIED);
      EXPECT_CONTAINS(failure.what(), reason);
    }
    EXPECT_EQ(tls_helper_count(), 0);
  }

  template <PROCESS_MITIGATION_POLICY policy>
  static BOOL with_first_flag_of(HANDLE /*process*/, PROCESS_MITIGATION_POLICY asked, DWORD* flags, size_t /*size*/) {
    *flags = asked == policy;
    return TRUE;
  }

  static inline const auto protect_ = reinterpret_cast<decltype(&VirtualProtect)>(__imp_VirtualProtect);

 private:
  void** slot_ = nullptr;
  void* original_ = nullptr;
};

TEST_F(Policy, AgainstDynamicCodeIsNamed) {
  replace(__imp_GetProcessMitigationPolicy, &with_first_flag_of<ProcessDynamicCodePolicy>);
  expect_refusal("forbids dynamic code");
}

TEST_F(Policy, AgainstUnsignedCodeIsNotGotAround) {
  replace(__imp_GetProcessMitigationPolicy, &with_first_flag_of<ProcessSignaturePolicy>);
  expect_refusal("only signed code");
}

TEST_F(Policy, ThatOnlyTheKernelTellsOfIsNamedToo) {
  constexpr DWORD dynamic_code_blocked = 1655;
  replace(
      __imp_VirtualProtect, +[](void* start, size_t size, DWORD protection, DWORD* old) -> BOOL {
        if (protection != PAGE_EXECUTE_READ) return protect_(start, size, protection, old);
        SetLastError(dynamic_code_blocked);
        return FALSE;
      });
  expect_refusal("forbids dynamic code");
}

}  // namespace
}  // namespace dlgraft::test
