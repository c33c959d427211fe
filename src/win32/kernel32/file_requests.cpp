#include "win32/kernel32/file_requests.h"

#include "win32/kernel32/text_arguments.h"
#include "win32/ntdll/status.h"

namespace dlgraft::win32 {

std::optional<size_t> perform(HANDLE handle, const Listeners& listeners, FileRequest request) {
  const auto file = object_of<FileObject>(handle);
  const bool may_start = file && (listeners.event == nullptr || reset_event(listeners.event));
  const auto moved = may_start ? request(*file) : std::nullopt;
  store_if_wanted(listeners.outcome, {moved ? 0 : nt::status_of_error(last_error()), moved.value_or(0)});
  if (!moved) return moved;
  if (listeners.event != nullptr) set_event(listeners.event);
  if (listeners.packet_context != nullptr) file->announce({listeners.packet_context, static_cast<DWORD>(*moved)});
  return moved;
}

std::optional<size_t> read_from(FileObject& file, std::span<std::byte> buffer, uint64_t offset, bool end_is_error) {
  const bool at_position = offset == at_file_position;
  if (at_position && file.is_overlapped()) return failure(ERROR_INVALID_PARAMETER).nothing();
  const auto count = file.read(buffer, at_position ? std::nullopt : std::optional(offset));
  if (count != size_t{0} || buffer.empty()) return count;
  if (file.type() == FileType::pipe) return failure(ERROR_BROKEN_PIPE).nothing();
  if (end_is_error) return failure(ERROR_HANDLE_EOF).nothing();
  return count;
}

std::optional<size_t> write_to(FileObject& file, std::span<const std::byte> bytes, uint64_t offset) {
  if (offset == at_file_position && file.is_overlapped()) return failure(ERROR_INVALID_PARAMETER).nothing();
  const auto place = offset == at_end_of_file ? file.size() : std::optional(offset);
  if (!place || !file.write(bytes, offset == at_file_position ? std::nullopt : place)) return std::nullopt;
  return bytes.size();
}

}  // namespace dlgraft::win32
