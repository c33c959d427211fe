#include "win32/crt/descriptors.h"

#include <climits>
#include <cstdio>

#include "os/thread.h"
#include "win32/crt/exports.h"
#include "win32/thread.h"

namespace dlgraft::win32::crt {
namespace {

constexpr int standard_count = 3;
constexpr int translation_flags =
    open_flag::text | open_flag::binary | open_flag::wide_text | open_flag::utf16_text | open_flag::utf8_text;

constinit int default_mode = 0;  // _fmode; zero means text

struct Descriptor {
  // Open if there is a handle. The mutex guards changes, and is held while a read waits.
  std::atomic<HANDLE> handle{nullptr};
  std::atomic<bool> reserved{false};
  std::atomic<Translation> translation{Translation::binary};
  os::Mutex mutex;
  bool appends = false;
  TranslatingReader reader;

  void open(HANDLE opened, Translation mode, bool appending) {
    translation = mode;
    appends = appending;
    reader.reset();
    reserved = true;
    handle = opened;
  }
};

// It grows a block at a time, so that a descriptor never moves.
class Table {
 public:
  Table() {
    for (int number = 0; number < standard_count; ++number) {
      HANDLE handle = standard_handle(number);
      if (handle != nullptr && handle != invalid_handle()) at(number).open(handle, Translation::text, false);
    }
  }

  Descriptor& at(int number) {
    std::atomic<Block*>& slot = blocks_[static_cast<size_t>(number) / block_size];
    if (slot == nullptr) {
      const os::Locked locked(mutex_);
      if (slot == nullptr) slot = new Block();
    }
    return (*slot)[static_cast<size_t>(number) % block_size];
  }

  // The lowest free number, which takes `handle` over.
  int add(HANDLE handle, Translation translation, bool appends) {
    for (int number = 0; number < descriptor_limit; ++number) {
      Descriptor& descriptor = at(number);
      if (descriptor.reserved.exchange(true)) continue;
      const os::Locked locked(descriptor.mutex);
      if (descriptor.handle != nullptr) continue;  // _dup2 came first
      descriptor.open(handle, translation, appends);
      return number;
    }
    return failed(Errno::too_many_files, -1);
  }

 private:
  static constexpr size_t block_size = 32;
  using Block = std::array<Descriptor, block_size>;

  os::Mutex mutex_;
  std::array<std::atomic<Block*>, descriptor_limit / block_size> blocks_{};
};

Table& table() {
  static Immortal<Table> table;
  return *table;
}

bool is_in_range(int number) { return number >= 0 && number < descriptor_limit; }

Descriptor* find_open(int number) {
  if (is_in_range(number) && table().at(number).handle != nullptr) return &table().at(number);
  return rejected(nullptr, Errno::bad_descriptor);
}

// Runs `action` with the descriptor locked, or returns -1.
template <typename Action>
auto with_file(int number, Action action) -> std::invoke_result_t<Action, Descriptor&, FileObject&> {
  Descriptor* descriptor = find_open(number);
  if (descriptor == nullptr) return -1;
  const os::Locked locked(descriptor->mutex);
  const auto file = object_of<FileObject>(descriptor->handle);
  if (!file) return failed_in_system(-1);
  return action(*descriptor, *file);
}

// Reading what may only be written is a fault of the descriptor, and not of the file.
int transfer_failed() {
  set_errno_from_system();
  return last_error() == ERROR_ACCESS_DENIED ? failed(Errno::bad_descriptor, -1) : -1;
}

int64_t length_of(int number) {
  const auto file = file_of_descriptor(number);
  const auto size = file ? file->size() : std::nullopt;
  return size ? static_cast<int64_t>(*size) : file ? failed_in_system(-1) : -1;
}

int64_t position_of(int number) { return position_before_unread(number, 0); }

}  // namespace

int add_file(std::shared_ptr<KernelObject> file, Translation translation, bool appends) {
  HANDLE handle = open_handle(std::move(file));
  const int number = table().add(handle, translation, appends);
  if (number < 0) close_handle(handle);
  return number;
}

Translation translation_for(int flags) {
  if ((flags & translation_flags) == 0) flags = default_mode;
  if ((flags & open_flag::binary) != 0) return Translation::binary;
  if ((flags & open_flag::utf8_text) != 0) return Translation::utf8;
  return (flags & (open_flag::wide_text | open_flag::utf16_text)) != 0 ? Translation::utf16 : Translation::text;
}

int close_descriptor(int number) {
  Descriptor* descriptor = find_open(number);
  if (descriptor == nullptr) return -1;
  const os::Locked locked(descriptor->mutex);
  const bool closed = close_handle(descriptor->handle.exchange(nullptr));
  descriptor->reader.reset();
  descriptor->reserved = false;
  return status_of(closed);
}

int64_t read_descriptor(int number, void* buffer, size_t size) {
  if (size != 0 && (buffer == nullptr || size % unit_size(translation_of(number)) != 0)) return rejected(-1);
  return with_file(number, [&](Descriptor& descriptor, FileObject& file) -> int64_t {
    if (size == 0) return 0;
    const auto count = descriptor.reader.read(file, descriptor.translation, {static_cast<std::byte*>(buffer), size});
    return count ? static_cast<int64_t>(*count) : transfer_failed();
  });
}

int64_t write_descriptor(int number, const void* bytes, size_t size) {
  if (size != 0 && (bytes == nullptr || size % unit_size(translation_of(number)) != 0)) return rejected(-1);
  return with_file(number, [&](Descriptor& descriptor, FileObject& file) -> int64_t {
    if (size == 0) return 0;
    if (descriptor.appends && file.type() == FileType::disk) file.seek(0, SeekOrigin::end);
    // What the host has printed comes first.
    if (file.file().descriptor() == 1) std::fflush(stdout);
    std::string_view data(static_cast<const char*>(bytes), size);
    std::string translated;
    if (descriptor.translation != Translation::binary) {
      data = translated = translate_for_writing(descriptor.translation, data);
    }
    return file.write(std::as_bytes(std::span(data))) ? static_cast<int64_t>(size) : transfer_failed();
  });
}

int64_t seek_descriptor(int number, int64_t distance, int origin) {
  if (origin < SEEK_SET || origin > SEEK_END) return rejected(-1);
  return with_file(number, [&](Descriptor& descriptor, FileObject& file) -> int64_t {
    const auto position = file.seek(distance, static_cast<SeekOrigin>(origin));
    if (!position) return failed_in_system(-1);
    descriptor.reader.reset();
    return static_cast<int64_t>(*position);
  });
}

int64_t position_before_unread(int number, size_t unread) {
  return with_file(number, [&](Descriptor& descriptor, FileObject& file) -> int64_t {
    const auto position = file.seek(0, SeekOrigin::current);
    if (!position) return failed_in_system(-1);
    return static_cast<int64_t>(*position - descriptor.reader.bytes_ahead(descriptor.translation, unread));
  });
}

int commit_descriptor(int number) {
  const auto file = file_of_descriptor(number);
  return file && file->flush() ? 0 : failed(Errno::bad_descriptor, -1);
}

std::shared_ptr<FileObject> file_of_descriptor(int number) {
  const Descriptor* descriptor = find_open(number);
  auto file = descriptor != nullptr ? object_of<FileObject>(descriptor->handle) : nullptr;
  return file ? file : failed(Errno::bad_descriptor, nullptr);
}

Translation translation_of(int number) {
  return is_in_range(number) ? table().at(number).translation.load() : Translation::binary;
}

WIN32_EXPORT(crt, int, _dup, (int number)) {
  auto file = file_of_descriptor(number);
  return file ? add_file(std::move(file), translation_of(number), table().at(number).appends) : -1;
}

WIN32_EXPORT(crt, int, _dup2, (int from, int to)) {
  if (!is_in_range(to)) return rejected(-1, Errno::bad_descriptor);
  auto file = file_of_descriptor(from);
  if (!file) return -1;
  if (from == to) return 0;
  Descriptor& target = table().at(to);
  const os::Locked locked(target.mutex);
  HANDLE replaced = target.handle;
  target.open(open_handle(std::move(file)), translation_of(from), table().at(from).appends);
  if (to < standard_count) set_standard_handle(to, target.handle);
  if (replaced != nullptr) close_handle(replaced);
  return 0;
}

CRT_EXPORT(_close, close_descriptor);
CRT_EXPORT(_commit, commit_descriptor);
CRT_EXPORT(_lseeki64, seek_descriptor);
CRT_EXPORT(_telli64, position_of);
CRT_EXPORT(_filelengthi64, length_of);
WIN32_EXPORT(crt, int32_t, _tell, (int number)) { return within_long(position_of(number)); }
WIN32_EXPORT(crt, int32_t, _filelength, (int number)) { return within_long(length_of(number)); }

WIN32_EXPORT(crt, int32_t, _lseek, (int number, int32_t distance, int origin)) {
  return within_long(seek_descriptor(number, distance, origin));
}

WIN32_EXPORT(crt, int, _read, (int number, void* buffer, uint32_t size)) {
  return size > INT_MAX ? rejected(-1) : static_cast<int>(read_descriptor(number, buffer, size));
}

WIN32_EXPORT(crt, int, _write, (int number, const void* bytes, uint32_t size)) {
  return static_cast<int>(write_descriptor(number, bytes, size));
}

WIN32_EXPORT(crt, int, _eof, (int number)) {
  const int64_t position = position_of(number);
  return position < 0 ? -1 : position == length_of(number);
}

WIN32_EXPORT(crt, Errno, _chsize_s, (int number, int64_t size)) {
  if (size < 0) return invalid_parameter();
  const auto file = file_of_descriptor(number);
  return !file ? current_errno() : file->resize(static_cast<uint64_t>(size)) ? Errno::none : set_errno_from_system();
}

WIN32_EXPORT(crt, int, _chsize, (int number, int32_t size)) {
  return api__chsize_s(number, size) == Errno::none ? 0 : -1;
}

WIN32_EXPORT(crt, int, _isatty, (int number)) {
  const auto file = file_of_descriptor(number);
  return file && file->type() == FileType::character ? 0x40 : 0;
}

WIN32_EXPORT(crt, int, _setmode, (int number, int mode)) {
  if ((mode & ~translation_flags) != 0 || !is_power_of_two(static_cast<uint64_t>(mode))) return rejected(-1);
  Descriptor* descriptor = find_open(number);
  if (descriptor == nullptr) return -1;
  const os::Locked locked(descriptor->mutex);
  constexpr int modes[] = {open_flag::binary, open_flag::text, open_flag::wide_text, open_flag::utf8_text};
  return modes[static_cast<size_t>(descriptor->translation.exchange(translation_for(mode)))];
}

WIN32_EXPORT(crt, HANDLE, _get_osfhandle, (int number)) {
  const Descriptor* descriptor = find_open(number);
  return descriptor != nullptr ? descriptor->handle.load() : invalid_handle();
}

WIN32_EXPORT(crt, int, _open_osfhandle, (HANDLE handle, int flags)) {
  if (!object_of<FileObject>(handle)) return failed_in_system(-1);
  const Translation translation = (flags & translation_flags) == 0 ? Translation::binary : translation_for(flags);
  return table().add(handle, translation, (flags & open_flag::append) != 0);
}

WIN32_EXPORT(crt, int, _pipe, (int* numbers, uint32_t /*capacity*/, int mode)) {
  if (numbers == nullptr) return rejected(-1);
  const auto ends = FileObject::open_pipe();
  if (!ends) return failed_in_system(-1);
  for (size_t end = 0; end < 2; ++end) numbers[end] = add_file((*ends)[end], translation_for(mode), false);
  if (numbers[0] >= 0 && numbers[1] >= 0) return 0;
  if (const int opened = std::max(numbers[0], numbers[1]); opened >= 0) close_descriptor(opened);
  return failed(Errno::too_many_files, -1);
}

WIN32_EXPORT(crt, int, _locking, (int number, int mode, int32_t size)) {
  enum { unlock, lock, try_lock, lock_too, try_lock_too };
  if (size < 0 || mode < unlock || mode > try_lock_too) return rejected(-1);
  const int64_t position = position_of(number);
  const auto file = position < 0 ? nullptr : file_of_descriptor(number);
  if (!file) return -1;
  const ByteRange range{static_cast<uint64_t>(position), static_cast<uint64_t>(position + size)};
  if (mode == unlock) return status_of(file->unlock(range));
  for (int attempt = 1; !file->lock(range, true, false); ++attempt) {
    if (mode == try_lock || mode == try_lock_too) return failed_in_system(-1);
    if (attempt == 10) return failed(Errno::deadlock, -1);
    os::sleep_ns(1'000'000'000);
  }
  return 0;
}

WIN32_EXPORT(crt, int*, __p__fmode, ()) { return &default_mode; }
WIN32_EXPORT_DATA(msvcrt, _fmode, &default_mode);

WIN32_EXPORT(crt, Errno, _get_fmode, (int* mode)) {
  return store_checked(mode, default_mode != 0 ? default_mode : open_flag::text);
}

WIN32_EXPORT(crt, Errno, _set_fmode, (int mode)) {
  if (mode != open_flag::text && mode != open_flag::binary && mode != open_flag::wide_text) return invalid_parameter();
  return store_checked(&default_mode, mode);
}

}  // namespace dlgraft::win32::crt
