#include "win32/crt/stream_table.h"

#include <cstdlib>
#include <vector>

#include "os/thread.h"
#include "runtime/fatal.h"
#include "win32/crt/descriptors.h"
#include "win32/crt/exports.h"
#include "win32/kernel32/locks.h"

namespace dlgraft::win32::crt {
namespace {

// msvcrt has an array of twenty streams, whose locks are numbered from 16. Any other stream is followed by its lock.
constexpr size_t array_size = 20, first_stream_lock = 16, locale_lock = 12;
constexpr int32_t standard_stream_count = 3;

struct AllocatedStream {
  Stream stream{};
  CriticalSection lock;
};

constinit std::array<CriticalSection, first_stream_lock + array_size> numbered_locks;

// The host shares the standard streams' files, and may print or end at any time, so nothing waits in their buffers.
constinit std::array<Stream, array_size> stream_array = [] {
  std::array<Stream, array_size> streams{};
  for (int32_t number = 0; number < standard_stream_count; ++number) {
    Stream& stream = streams[static_cast<size_t>(number)];
    stream.flags = number == 0 ? Stream::reading : Stream::writing | Stream::flushes_each_call;
    stream.descriptor = number;
    stream.reserved = 1;
  }
  return streams;
}();

constinit os::Mutex table_mutex;
constinit std::atomic<int> stream_limit{512};
constinit std::atomic<bool> process_ending{false};

// A closed stream is used again, and never freed.
std::vector<Stream*>& all_streams() {
  static Immortal<std::vector<Stream*>> streams(
      std::initializer_list<Stream*>{&stream_array[0], &stream_array[1], &stream_array[2]});
  return *streams;
}

CriticalSection& lock_of(Stream& stream) {
  const size_t index = (address_of(&stream) - address_of(stream_array.data())) / sizeof(Stream);
  if (index < array_size) return numbered_locks[first_stream_lock + index];
  return reinterpret_cast<AllocatedStream&>(stream).lock;
}

CriticalSection& numbered_lock(size_t number) {
  if (number >= numbered_locks.size()) runtime::fatal_error("a DLL asked for a lock that the C runtime does not have");
  return numbered_locks[number];
}

// It cannot wait for a stream: the thread that holds it may never run again.
void flush_for_the_last_time() {
  process_ending = true;
  for_each_open_stream([](Stream& stream) {
    if (!stream.has(Stream::writing) || stream.cursor == stream.buffer || !lock_of(stream).try_lock()) return;
    stream.flush();
    stream.unlock();
  });
}

}  // namespace

void Stream::lock() { lock_of(*this).lock(); }
void Stream::unlock() { lock_of(*this).unlock(); }

Stream* standard_stream(size_t index) { return &stream_array[index]; }
bool is_process_ending() { return process_ending; }

void flush_streams_at_exit() { [[maybe_unused]] static const int registered = std::atexit(flush_for_the_last_time); }

Stream* reserve_stream() {
  flush_streams_at_exit();
  const os::Locked locked(table_mutex);
  std::vector<Stream*>& streams = all_streams();
  for (Stream* stream : streams) {
    if (std::exchange(stream->reserved, 1) == 0) return stream;
  }
  if (std::ssize(streams) >= stream_limit) return failed(Errno::too_many_files, nullptr);
  streams.push_back(&(new AllocatedStream())->stream);
  streams.back()->reserved = 1;
  return streams.back();
}

void release_stream(Stream& stream) {
  const os::Locked locked(table_mutex);
  stream.reserved = 0;
}

void for_each_open_stream(FunctionRef<void(Stream&)> visit) {
  std::vector<Stream*> streams;
  {
    const os::Locked locked(table_mutex);
    streams = all_streams();
  }
  for (Stream* stream : streams) {
    if (stream->is_open()) visit(*stream);
  }
}

bool flush_all_streams() {
  bool flushed = true;
  for_each_open_stream([&](Stream& stream) {
    if (!stream.has(Stream::writing)) return;  // another thread may hold it while it waits for input
    const os::Locked locked(stream);
    flushed &= stream.flush();
  });
  return flushed;
}

WIN32_EXPORT(crt, Stream*, __acrt_iob_func, (uint32_t index)) { return standard_stream(index); }
WIN32_EXPORT(msvcrt, Stream*, __iob_func, ()) { return stream_array.data(); }
WIN32_EXPORT_DATA(msvcrt, _iob, stream_array.data());

WIN32_EXPORT(msvcrt, void, _lock, (uint32_t number)) { numbered_lock(number).lock(); }
WIN32_EXPORT(msvcrt, void, _unlock, (uint32_t number)) { numbered_lock(number).unlock(); }
WIN32_EXPORT(crt, void, _lock_locales, ()) { numbered_lock(locale_lock).lock(); }
WIN32_EXPORT(crt, void, _unlock_locales, ()) { numbered_lock(locale_lock).unlock(); }
WIN32_EXPORT(crt, void, _lock_file, (Stream * stream)) { stream->lock(); }
WIN32_EXPORT(crt, void, _unlock_file, (Stream * stream)) { stream->unlock(); }

WIN32_EXPORT(crt, int, _getmaxstdio, ()) { return stream_limit; }

WIN32_EXPORT(crt, int, _setmaxstdio, (int limit)) {
  if (limit < standard_stream_count || limit > descriptor_limit) return rejected(-1);
  return stream_limit = limit;
}

}  // namespace dlgraft::win32::crt
