// Reading a folder through a handle to it. The handle remembers how far the listing has come.
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/folder_search.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/waitable.h"
#include "win32/ntdll/file_information.h"

namespace dlgraft::win32::nt {
namespace {

// Each form of entry is some first bytes of this, and perhaps the file's number. The name follows.
struct ListingEntry {
  DWORD distance_to_next = 0, index = 0;
  int64_t created, accessed, modified, changed;
  uint64_t size, allocated_size;
  DWORD attributes, name_bytes, reparse_tag;
  DWORD rest[9] = {};  // mostly for a short name, which no file has
};

struct ListingForm {
  FileClass form;
  uint8_t name_offset;
  uint8_t id_offset = 0;
};
constexpr ListingForm listing_forms[] = {{FileClass::listing, 64},
                                         {FileClass::full_listing, 68},
                                         {FileClass::both_listing, 94},
                                         {FileClass::names_listing, 12},
                                         {FileClass::id_both_listing, 104, 96},
                                         {FileClass::id_full_listing, 80, 72},
                                         {FileClass::id_extended_listing, 88, 72}};

bool add_entry(Reply& reply, const FoundFile& file, const ListingForm& form) {
  const FileFacts& facts = file.facts;
  ListingEntry entry{.created = facts.created.ticks(),
                     .accessed = facts.accessed.ticks(),
                     .modified = facts.modified.ticks(),
                     .changed = file_time_of(file.details.changed).ticks(),
                     .size = facts.size(),
                     .allocated_size = file.details.allocated_size,
                     .attributes = facts.attributes,
                     .name_bytes = static_cast<DWORD>(file.name.size() * sizeof(WCHAR)),
                     .reparse_tag = facts.reparse_tag()};
  if (form.form == FileClass::names_listing) entry.created = entry.name_bytes;
  if (form.form == FileClass::id_extended_listing) std::swap(entry.reparse_tag, entry.rest[0]);
  const auto bytes = std::as_writable_bytes(std::span(&entry, 1));
  if (form.id_offset != 0) std::memcpy(&bytes[form.id_offset], &file.details.id.inode, sizeof(uint64_t));
  return reply.add_bytes(bytes.first(form.name_offset)) && reply.add_text(file.name);
}

bool add_entries(Reply& reply, FolderSearch& search, const ListingForm& form, bool only_one) {
  std::byte* previous = nullptr;
  for (const FoundFile* file = search.peek(); file != nullptr; file = search.peek()) {
    std::byte* const start = reply.end();
    if (previous != nullptr) {
      constexpr std::byte zeros[8] = {};
      const auto distance = static_cast<DWORD>(align_up(static_cast<size_t>(start - previous), sizeof zeros));
      const auto gap = static_cast<size_t>(previous + distance - start);
      if (only_one || gap + form.name_offset + file->name.size() * sizeof(WCHAR) > reply.left()) break;
      reply.add_bytes({zeros, gap});
      std::memcpy(previous, &distance, sizeof distance);
    }
    previous = reply.end();
    if (!add_entry(reply, *file, form)) return false;
    search.next();
  }
  return previous != nullptr || failure(ERROR_NO_MORE_FILES, false);
}

bool continue_listing(FileObject& folder, Reply& reply, const ListingRequest& request) {
  const auto* form = std::ranges::find(listing_forms, request.form, &ListingForm::form);
  if (form == std::end(listing_forms)) return failure(STATUS_INVALID_INFO_CLASS);
  if (reply.left() < form->name_offset) return failure(ERROR_BAD_LENGTH);
  static constinit os::Mutex listing_mutex;
  const os::Locked locked(listing_mutex);
  std::shared_ptr<FolderSearch>& search = folder.listing;
  if (!search || request.restart) {
    const auto path = folder.current_path();
    const auto details = details_of_name(path);
    if (!details || details->kind != os::FileKind::directory) return failure(ERROR_INVALID_PARAMETER);
    if (!folder.allows(may_read)) return failure(ERROR_ACCESS_DENIED);
    const bool has_pattern = request.pattern != nullptr && request.pattern->bytes != 0;
    const std::u16string pattern(has_pattern ? request.pattern->view() : search ? search->pattern() : u"*");
    search = FolderSearch::in_folder(*path, pattern, details->is_link);
    if (!search) return false;
    if (search->peek() == nullptr) return failure(STATUS_NO_SUCH_FILE);
  }
  return add_entries(reply, *search, *form, request.only_one);
}

}  // namespace

NTSTATUS list_folder(HANDLE handle, Outcome* outcome, Reply reply, const ListingRequest& request) {
  return reply.report(outcome, [&] {
    const auto folder = object_of<FileObject>(handle);
    return folder && continue_listing(*folder, reply, request);
  });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtQueryDirectoryFile,
             (HANDLE handle, HANDLE event, const void* routine, void* /*context*/, Outcome* outcome, void* buffer,
              ULONG size, FileClass form, BOOLEAN only_one, const UnicodeString* pattern, BOOLEAN restart)) {
  if (routine != nullptr) return status_of_error(ERROR_NOT_SUPPORTED);
  const NTSTATUS status = list_folder(handle, outcome, {buffer, size}, {form, restart != 0, only_one != 0, pattern});
  return status != 0 || event == nullptr ? status : status_after([&] { return set_event(event); });
}

}  // namespace dlgraft::win32::nt
