// Security descriptors can be built and read, and only a new folder heeds one. That of a file names its owner alone.
#include "os/file.h"
#include "win32/advapi32/access_lists.h"
#include "win32/advapi32/sids.h"
#include "win32/answers.h"
#include "win32/kernel32/heap.h"
#include "win32/shlwapi/path_facts.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_UNKNOWN_REVISION = 1305, ERROR_INVALID_SECURITY_DESCR = 1338;
enum DescriptorControl : WORD {
  owner_defaulted = 1,
  group_defaulted = 2,
  dacl_present = 4,
  dacl_defaulted = 8,
  dacl_protected = 0x1000,
  self_relative = 0x8000
};
enum DescriptorPart : uint8_t { owner_part, group_part, sacl_part, dacl_part };

// Four pointers follow, or in the self-relative form four offsets.
struct DescriptorHeader {
  BYTE revision = 1, unused = 0;
  WORD control = 0;
};

struct AbsoluteDescriptor {
  DescriptorHeader header;
  const void* parts[4] = {};
};

struct RelativeDescriptor {
  DescriptorHeader header;
  DWORD parts[4] = {};
};

template <DescriptorPart part, WORD defaulted>
BOOL get_descriptor_part(const DescriptorHeader* header, const void** found, BOOL* is_defaulted) {
  if (header->revision != 1) return failure(ERROR_UNKNOWN_REVISION);
  if (header->control & self_relative) {
    const DWORD offset = reinterpret_cast<const RelativeDescriptor*>(header)->parts[part];
    *found = offset != 0 ? reinterpret_cast<const std::byte*>(header) + offset : nullptr;
  } else {
    *found = reinterpret_cast<const AbsoluteDescriptor*>(header)->parts[part];
  }
  store_if_wanted(is_defaulted, (header->control & defaulted) != 0);
  return TRUE;
}

template <typename Char>
BOOL get_file_security(const Char* path, DWORD wanted, std::byte* buffer, DWORD capacity, DWORD* needed) {
  constexpr DWORD OWNER_SECURITY_INFORMATION = 1;
  const auto info = info_of_path(narrow(path));
  if (!info) return FALSE;
  const Sid owner = sid_of_user(info->owner);
  RelativeDescriptor descriptor{{.control = self_relative}};
  const DWORD owner_size = wanted & OWNER_SECURITY_INFORMATION ? owner.size() : 0;
  if (owner_size != 0) descriptor.parts[owner_part] = sizeof descriptor;
  *needed = DWORD{sizeof descriptor} + owner_size;
  if (capacity < *needed) return failure(ERROR_INSUFFICIENT_BUFFER);
  std::memcpy(buffer, &descriptor, sizeof descriptor);
  std::memcpy(buffer + sizeof descriptor, &owner, owner_size);
  return TRUE;
}

// SDDL that has only a DACL, as for a private folder or pipe.
template <typename Char>
BOOL descriptor_from_text(const Char* given, DWORD revision, void** out, ULONG* size) {
  if (given == nullptr || out == nullptr) return failure(ERROR_INVALID_PARAMETER);
  if (revision != 1) return failure(ERROR_UNKNOWN_REVISION);
  const std::string text = narrow(given);
  const bool is_protected = text.starts_with("D:P");
  const auto list =
      text.starts_with("D:") ? parse_access_list(std::string_view(text).substr(is_protected ? 3 : 2)) : std::nullopt;
  if (!list) return failure(ERROR_NOT_SUPPORTED);
  RelativeDescriptor descriptor{
      {.control = static_cast<WORD>(self_relative | dacl_present | (is_protected ? dacl_protected : 0))}};
  descriptor.parts[dacl_part] = sizeof descriptor;
  *out = allocate_local(sizeof descriptor + list->size(), false);
  if (*out == nullptr) return FALSE;
  list->copy(static_cast<char*>(std::memcpy(*out, &descriptor, sizeof descriptor)) + sizeof descriptor, list->size());
  store_if_wanted(size, static_cast<ULONG>(sizeof descriptor + list->size()));
  return TRUE;
}

struct SecurityAttributes {
  DWORD size;
  const DescriptorHeader* descriptor;
};

}  // namespace

bool keeps_others_out(const void* attributes) {
  const auto* header = attributes != nullptr ? static_cast<const SecurityAttributes*>(attributes)->descriptor : nullptr;
  const void* list = nullptr;
  if (header != nullptr && (header->control & dacl_present) != 0)
    get_descriptor_part<dacl_part, dacl_defaulted>(header, &list, nullptr);
  return list != nullptr && !admits_any_user(*static_cast<const AccessList*>(list));
}

WIN32_EXPORT(advapi32, BOOL, InitializeSecurityDescriptor, (AbsoluteDescriptor * descriptor, DWORD revision)) {
  if (revision != 1) return failure(ERROR_UNKNOWN_REVISION);
  *descriptor = {};
  return TRUE;
}

WIN32_EXPORT(advapi32, BOOL, SetSecurityDescriptorDacl,
             (AbsoluteDescriptor * descriptor, BOOL is_present, const void* list, BOOL is_defaulted)) {
  WORD& control = descriptor->header.control;
  if (control & self_relative) return failure(ERROR_INVALID_SECURITY_DESCR);
  control = static_cast<WORD>((control & ~(dacl_present | dacl_defaulted)) | (is_present ? dacl_present : 0) |
                              (is_defaulted ? dacl_defaulted : 0));
  descriptor->parts[dacl_part] = is_present ? list : nullptr;
  return TRUE;
}

WIN32_EXPORT(advapi32, BOOL, GetSecurityDescriptorDacl,
             (const DescriptorHeader* header, BOOL* is_present, const void** list, BOOL* is_defaulted)) {
  *is_present = (header->control & dacl_present) != 0;
  return !*is_present || get_descriptor_part<dacl_part, dacl_defaulted>(header, list, is_defaulted);
}

WIN32_EXPORT_AS(advapi32, GetSecurityDescriptorOwner, get_descriptor_part<owner_part, owner_defaulted>);
WIN32_EXPORT_AS(advapi32, GetSecurityDescriptorGroup, get_descriptor_part<group_part, group_defaulted>);
WIN32_EXPORT_A_AND_W(advapi32, GetFileSecurity, get_file_security);
WIN32_EXPORT_AS(advapi32, GetSecurityInfo, answers<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_BOTH_AS(advapi32, GetNamedSecurityInfo, answers<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(advapi32, SetSecurityInfo, answers<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_BOTH_AS(advapi32, SetNamedSecurityInfo, answers<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(advapi32, AccessCheck, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_BOTH_AS(advapi32, SetFileSecurity, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_A_AND_W(advapi32, ConvertStringSecurityDescriptorToSecurityDescriptor, descriptor_from_text);

}  // namespace dlgraft::win32
