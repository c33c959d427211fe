#include "win32/kernel32/file_mapping.h"

#include "os/address_space.h"
#include "os/descriptor.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/virtual_memory.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD FILE_MAP_COPY = 0x1, FILE_MAP_WRITE = 0x2, FILE_MAP_READ = 0x4, FILE_MAP_EXECUTE = 0x20;
constexpr DWORD SEC_RESERVE = 0x4000000, SEC_COMMIT = 0x8000000;

class FileMapping final : public ObjectOfKind<ObjectKind::file_mapping> {
 public:
  FileMapping(os::File file, uint64_t size, os::Protection most) : file_(std::move(file)), size_(size), most_(most) {}

  void* map(DWORD access, uint64_t offset, size_t size, const void* wanted) const {
    const bool writes = (access & FILE_MAP_WRITE) != 0;
    const bool copies = (access & (FILE_MAP_COPY | FILE_MAP_WRITE | FILE_MAP_READ)) == FILE_MAP_COPY;
    const bool executes = (access & FILE_MAP_EXECUTE) != 0;
    if ((offset | address_of(wanted).value) % allocation_granularity != 0) return failure(ERROR_MAPPED_ALIGNMENT);
    if ((writes && !most_.write) || (executes && !most_.execute)) return failure(ERROR_ACCESS_DENIED);
    if (size == 0 && offset >= size_) return failure(ERROR_INVALID_PARAMETER);
    if (!fits(offset, size, size_)) return failure(ERROR_ACCESS_DENIED);

    auto view = reserve_addresses(wanted, size != 0 ? size : size_ - offset);
    const os::Protection protection{true, writes || copies, executes};
    const auto map_over = copies ? os::map_file_over : os::map_shared_over;
    if (!view || !succeeded(map_over(view->range(), file_, FileOffset(offset), protection))) return nullptr;
    const DWORD without_execute = copies ? PAGE_WRITECOPY : writes ? PAGE_READWRITE : PAGE_READONLY;
    return add_view(std::move(*view), executes ? without_execute << 4 : without_execute);
  }

 private:
  os::File file_;
  uint64_t size_;
  os::Protection most_;
};

std::shared_ptr<FileMapping> map_memory(uint64_t size, os::Protection most) {
  if (size == 0) return failure(ERROR_INVALID_PARAMETER);
  auto file = os::File::in_memory("file mapping", {});
  if (!succeeded(file) || !succeeded(os::resize(*file, size))) return nullptr;
  return std::make_shared<FileMapping>(std::move(*file), size, most);
}

std::shared_ptr<FileMapping> map_file(HANDLE handle, uint64_t size, os::Protection most) {
  const auto file = object_of<FileObject>(handle);
  if (!file || file->type() != FileType::disk) return failure(ERROR_INVALID_HANDLE);
  if (!file->allows(most.write ? may_read | may_write : may_read)) return failure(ERROR_ACCESS_DENIED);
  const auto file_size = file->size();
  if (!file_size) return nullptr;
  if (size == 0) size = *file_size;
  if (size == 0) return failure(ERROR_FILE_INVALID);
  if (size > *file_size && !most.write) return failure(ERROR_NOT_ENOUGH_MEMORY);
  if (size > *file_size && !file->resize(size)) return nullptr;
  // Its own descriptor, since it outlives the handle's.
  auto copy = os::duplicate(file->file());
  return succeeded(copy) ? std::make_shared<FileMapping>(std::move(*copy), size, most) : nullptr;
}

template <typename Char>
HANDLE create_mapping(HANDLE file, void* /*security*/, DWORD flags, DWORD size_high, DWORD size_low, const Char* name) {
  return create_file_mapping(file, flags, joined(size_low, size_high), narrow(name));
}

template <typename Char>
HANDLE open_mapping(DWORD /*access*/, BOOL /*inherit*/, const Char* name) {
  return open_named(narrow(name), ObjectKind::file_mapping);
}

}  // namespace

HANDLE create_file_mapping(HANDLE file, DWORD flags, uint64_t size, std::string_view name) {
  const DWORD protection = flags & 0xff;
  if (flags & ~(0xff | SEC_RESERVE | SEC_COMMIT)) return failure(ERROR_NOT_SUPPORTED);
  auto most = host_protection(protection);
  if (!most || protection == PAGE_NOACCESS || protection == PAGE_EXECUTE) return failure(ERROR_INVALID_PARAMETER);
  most->write = (protection & (PAGE_READWRITE | PAGE_EXECUTE_READWRITE)) != 0;
  return create_named(name, ObjectKind::file_mapping, [&] {
    return file == invalid_handle() || file == nullptr ? map_memory(size, *most) : map_file(file, size, *most);
  });
}

void* map_view(HANDLE mapping, DWORD protection, uint64_t offset, size_t size, const void* wanted) {
  const auto rights = host_protection(protection);
  const auto object = rights ? object_of<FileMapping>(mapping) : nullptr;
  if (!object) return nullptr;
  const bool copies = protection & (PAGE_WRITECOPY | PAGE_EXECUTE_WRITECOPY);
  const DWORD access = copies ? FILE_MAP_COPY : rights->write ? FILE_MAP_WRITE : FILE_MAP_READ;
  return object->map(access | (rights->execute ? FILE_MAP_EXECUTE : 0), offset, size, wanted);
}

WIN32_EXPORT_A_AND_W(kernel32, CreateFileMapping, create_mapping);
WIN32_EXPORT_A_AND_W(kernel32, OpenFileMapping, open_mapping);

WIN32_EXPORT(kernel32, void*, MapViewOfFileEx,
             (HANDLE handle, DWORD access, DWORD offset_high, DWORD offset_low, SIZE_T size, void* wanted)) {
  const auto mapping = object_of<FileMapping>(handle);
  return mapping ? mapping->map(access, joined(offset_low, offset_high), size, wanted) : nullptr;
}

WIN32_EXPORT(kernel32, void*, MapViewOfFile,
             (HANDLE handle, DWORD access, DWORD offset_high, DWORD offset_low, SIZE_T size)) {
  return api_MapViewOfFileEx(handle, access, offset_high, offset_low, size, nullptr);
}

}  // namespace dlgraft::win32
