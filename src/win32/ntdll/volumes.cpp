#include "win32/kernel32/volumes.h"

#include <array>

#include "win32/kernel32/file_object.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/ntdll/file_information.h"

namespace dlgraft::win32::nt {
namespace {

enum class VolumeClass : DWORD { label = 1, size = 3, device = 4, attributes = 5, full_size = 7 };

bool add_volume_facts(Reply& reply, HANDLE handle, VolumeClass wanted) {
  if (wanted == VolumeClass::device) {
    constexpr DWORD by_type[] = {0x22, 0x7, 0x15, 0x11};  // the FILE_DEVICE_ values: unknown, disk, null and pipe
    constexpr DWORD is_mounted = 0x20;
    const auto file = object_of<FileObject>(handle);
    return file && reply.add(std::array{by_type[static_cast<size_t>(file->type())],
                                        file->type() == FileType::disk ? is_mounted : 0});
  }
  const auto volume = volume_of_handle(handle);
  if (!volume) return false;
  const uint64_t unit = joined(static_cast<DWORD>(volume->block_size / sector_size), sector_size);
  const std::u16string name = to_utf16(file_system_name);
  switch (wanted) {
    case VolumeClass::label:  // which is empty, and follows the time of creation
      return reply.add(std::array<WORD, 4>{}) && reply.add(volume->serial_number) && reply.add(std::array<WORD, 3>{});
    case VolumeClass::size:
      return reply.add(std::array{volume->total_blocks, volume->usable_blocks, unit});
    case VolumeClass::full_size:
      return reply.add(std::array{volume->total_blocks, volume->usable_blocks, volume->free_blocks, unit});
    case VolumeClass::attributes:
      return reply.add(std::array{volume->flags, volume->longest_name, static_cast<DWORD>(name.size() * 2)}) &&
             reply.add_text(name);
    default:
      return failure(STATUS_INVALID_INFO_CLASS);
  }
}

}  // namespace

WIN32_EXPORT(kernel32, NTSTATUS, NtQueryVolumeInformationFile,
             (HANDLE handle, Outcome* outcome, void* buffer, ULONG size, VolumeClass wanted)) {
  Reply reply(buffer, size);
  return reply.report(outcome, [&] { return add_volume_facts(reply, handle, wanted); });
}

}  // namespace dlgraft::win32::nt
