// Asking about an open file, changing it, and listing a folder. kernel32 offers the same under other numbers.
#pragma once

#include <span>
#include <string_view>

#include "win32/ntdll/names.h"
#include "win32/ntdll/status.h"

namespace dlgraft::win32::nt {

// FILE_INFORMATION_CLASS.
enum class FileClass : uint32_t {
  none = 0,
  listing = 1,
  full_listing = 2,
  both_listing = 3,
  basic = 4,
  standard = 5,
  internal = 6,
  extended_attributes = 7,
  access = 8,
  name = 9,
  rename = 10,
  link = 11,
  names_listing = 12,
  disposition = 13,
  position = 14,
  mode = 16,
  alignment = 17,
  all = 18,
  allocation = 19,
  end_of_file = 20,
  network_open = 34,
  attribute_tag = 35,
  id_both_listing = 37,
  id_full_listing = 38,
  normalized_name = 48,
  id = 59,
  id_extended_listing = 60,
  disposition_ex = 64,
  rename_ex = 65,
};

// A caller's buffer, and what has been put in it.
class Reply {
 public:
  Reply(void* buffer, size_t size) : room_(static_cast<std::byte*>(buffer), size) {}

  // These append, and fail with the last error set. A text that is too long is cut short.
  template <typename Record>
  bool add(const Record& record) {
    return add_bytes(std::as_bytes(std::span(&record, 1)));
  }
  bool add_bytes(std::span<const std::byte> bytes);
  bool add_text(std::u16string_view text);
  // Runs `fill` as status_after() does.
  NTSTATUS report(Outcome* outcome, FunctionRef<bool()> fill) const;

  std::byte* end() const { return room_.data() + used_; }
  size_t left() const { return room_.size() - used_; }

 private:
  std::span<std::byte> room_;
  size_t used_ = 0;
};

NTSTATUS query_file(HANDLE handle, Outcome* outcome, void* buffer, ULONG size, FileClass wanted);
// A new name is one of ntdll's, unless `takes_windows_path`.
NTSTATUS change_file(HANDLE handle, const void* buffer, ULONG size, FileClass given, bool takes_windows_path);

struct ListingRequest {
  FileClass form;
  bool restart = false;
  bool only_one = false;
  const UnicodeString* pattern = nullptr;
};
NTSTATUS list_folder(HANDLE handle, Outcome* outcome, Reply reply, const ListingRequest& request);

}  // namespace dlgraft::win32::nt
