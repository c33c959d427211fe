#include "win32/kernel32/version.h"

#include <array>

#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

template <typename Char>
BOOL get_version(Version<Char>* version) {
  const DWORD size = version->size;
  if (size != sizeof *version && size != offsetof(Version<Char>, service_pack_major)) {
    return failure(ERROR_INSUFFICIENT_BUFFER);
  }
  version->fill();
  return TRUE;
}

// Each field has a bit in a mask of fields, and three bits, in the same order, in a mask of conditions.
enum VersionField : unsigned {
  of_minor,
  of_major,
  of_build,
  of_platform,
  of_pack_minor,
  of_pack_major,
  of_suites,
  of_product
};

template <typename Char>
BOOL verify_version(const Version<Char>* wanted, DWORD fields, uint64_t conditions) {
  if (fields == 0 || conditions == 0) return failure(ERROR_BAD_ARGUMENTS);
  const auto is_asked = [&](VersionField field) { return (fields >> field & 1) != 0; };
  const auto holds = [&](VersionField field, auto ours, auto theirs) {
    const bool outcomes[8] = {false, ours == theirs, ours > theirs, ours >= theirs, ours < theirs, ours <= theirs};
    return !is_asked(field) || outcomes[conditions >> (3 * field) & 7];
  };
  // These four are one number, and the condition on the weightiest that is asked about decides.
  constexpr VersionField by_weight[] = {of_major, of_minor, of_pack_major, of_pack_minor};
  std::array<DWORD, 4> ours = {major_version, minor_version, 0, 0};
  std::array<DWORD, 4> theirs = {wanted->major, wanted->minor, wanted->service_pack_major, wanted->service_pack_minor};
  VersionField deciding = of_major;
  for (size_t index = ours.size(); index-- > 0;) {
    if (is_asked(by_weight[index])) {
      deciding = by_weight[index];
    } else {
      ours[index] = theirs[index];
    }
  }
  const bool fits = holds(deciding, ours, theirs) && holds(of_build, build_number, wanted->build) &&
                    holds(of_platform, platform_nt, wanted->platform) &&
                    holds(of_product, workstation, wanted->product_type) &&
                    (!is_asked(of_suites) || wanted->suites == 0);
  return fits ? TRUE : failure(ERROR_OLD_WIN_VERSION, FALSE);
}

}  // namespace

WIN32_EXPORT(kernel32, DWORD, GetVersion, ()) { return build_number << 16 | minor_version << 8 | major_version; }
WIN32_EXPORT_A_AND_W(kernel32, GetVersionEx, get_version);
WIN32_EXPORT_A_AND_W(kernel32, VerifyVersionInfo, verify_version);

WIN32_EXPORT(kernel32, uint64_t, VerSetConditionMask, (uint64_t conditions, DWORD fields, BYTE condition)) {
  for (unsigned field = of_product + 1; field-- > 0;) {
    if (fields >> field & 1) return conditions | uint64_t{condition & 7U} << (3 * field);
  }
  return conditions;
}

}  // namespace dlgraft::win32
