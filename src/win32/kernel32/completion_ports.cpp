// I/O completion ports. Any number of threads may be at work on one port's packets.
#include <deque>

#include "win32/kernel32/deadlines.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_ABANDONED_WAIT_0 = 735;

// OVERLAPPED_ENTRY. Only requests that succeed leave one.
struct Packet {
  ULONG_PTR key = 0;
  void* overlapped = nullptr;
  ULONG_PTR status = 0;
  DWORD transferred = 0;
};

// A wait that succeeds reserves a packet, so that each packet wakes one thread.
class PacketQueue final : public Waitable {
 public:
  void post(const Packet& packet) {
    const os::Locked locked(wait_mutex);
    if (!closed_) packets_.push_back(packet);
    release_waiters();
  }

  void close() {
    const os::Locked locked(wait_mutex);
    closed_ = true;
    release_waiters();
  }

  // Zero, with the last error set, if none came.
  ULONG remove(std::span<Packet> taken, DWORD milliseconds, bool alertable) {
    Waitable* const objects[] = {this};
    if (const DWORD result = wait_for(objects, false, deadline_after(milliseconds), alertable)) return failure(result);
    const os::Locked locked(wait_mutex);
    --reserved_;
    ULONG count = 0;
    for (; count < taken.size() && packets_.size() > reserved_; packets_.pop_front()) taken[count++] = packets_.front();
    return count != 0 ? count : failure(ERROR_ABANDONED_WAIT_0, count);
  }

  bool is_ready_for(const ThreadObject&) const override { return closed_ || packets_.size() > reserved_; }
  bool take(ThreadObject&) override {
    ++reserved_;
    return false;
  }

 private:
  std::deque<Packet> packets_;
  size_t reserved_ = 0;
  bool closed_ = false;
};

// Waiting threads and files hold only the queue, so that this ends with its last handle.
struct CompletionPort final : ObjectOfKind<ObjectKind::completion_port> {
  ~CompletionPort() override { queue->close(); }
  const std::shared_ptr<PacketQueue> queue = std::make_shared<PacketQueue>();
};

std::shared_ptr<PacketQueue> queue_of(HANDLE handle) {
  const auto port = object_of<CompletionPort>(handle);
  return port ? port->queue : nullptr;
}

}  // namespace

WIN32_EXPORT(kernel32, HANDLE, CreateIoCompletionPort, (HANDLE handle, HANDLE existing, ULONG_PTR key)) {
  if (handle == invalid_handle() && existing != nullptr) return failure(ERROR_INVALID_PARAMETER);
  const auto port = existing != nullptr ? object_of<CompletionPort>(existing) : std::make_shared<CompletionPort>();
  if (!port) return nullptr;
  if (handle != invalid_handle()) {
    const auto file = object_of<FileObject>(handle);
    const auto post = [key, queue = port->queue](Completion done) {
      queue->post({key, done.overlapped, 0, done.transferred});
    };
    if (!file || !file->announce_to(post)) return nullptr;
  }
  return existing != nullptr ? existing : open_handle(port);
}

WIN32_EXPORT(kernel32, BOOL, PostQueuedCompletionStatus,
             (HANDLE port, DWORD transferred, ULONG_PTR key, void* overlapped)) {
  const auto queue = queue_of(port);
  if (queue) queue->post({key, overlapped, 0, transferred});
  return queue != nullptr;
}

WIN32_EXPORT(kernel32, BOOL, GetQueuedCompletionStatusEx,
             (HANDLE port, Packet* packets, ULONG capacity, ULONG* count, DWORD milliseconds, BOOL alertable)) {
  if (capacity == 0) return failure(ERROR_INVALID_PARAMETER);
  const auto queue = queue_of(port);
  *count = queue ? queue->remove({packets, capacity}, milliseconds, alertable) : 0;
  return *count != 0;
}

WIN32_EXPORT(kernel32, BOOL, GetQueuedCompletionStatus,
             (HANDLE port, DWORD* transferred, ULONG_PTR* key, void** overlapped, DWORD milliseconds)) {
  Packet packet;
  ULONG count = 0;
  api_GetQueuedCompletionStatusEx(port, &packet, 1, &count, milliseconds, FALSE);
  *overlapped = packet.overlapped;
  if (count == 0) return FALSE;
  *transferred = packet.transferred;
  *key = packet.key;
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, SetFileCompletionNotificationModes, (HANDLE handle, BYTE modes)) {
  constexpr BYTE skip_port_on_success = 1;
  const auto file = object_of<FileObject>(handle);
  if (!file) return FALSE;
  if (!file->is_overlapped()) return failure(ERROR_INVALID_PARAMETER);
  if (modes & skip_port_on_success) file->stop_announcing();
  return TRUE;
}

}  // namespace dlgraft::win32
