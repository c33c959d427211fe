// CopyFile in its three forms, which differ in how they tell of their progress.
#include <atomic>

#include "os/file_system.h"
#include "win32/hresult.h"
#include "win32/kernel32/file_facts.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD COPY_FILE_FAIL_IF_EXISTS = 0x1, COPY_FILE_COPY_SYMLINK = 0x800;

// The numbers are CopyFile2's.
enum class CopyStage : DWORD { chunk_started = 1, chunk_finished, started, finished };
enum class CopyVerdict : DWORD { go_on, cancel, stop, quiet, pause };

struct CopyProgress {
  HANDLE source, target;
  uint64_t size, done = 0, chunk_number = 0, chunk_size = 0;
};

struct CopyWatcher {
  FunctionRef<CopyVerdict(CopyStage, const CopyProgress&)> tell;
  BOOL* cancel = nullptr;
  CopyVerdict verdict = CopyVerdict::go_on;

  bool lets_it_go_on(CopyStage stage, const CopyProgress& progress) {
    constexpr DWORD ERROR_REQUEST_PAUSED = 3050;
    if (verdict != CopyVerdict::quiet) verdict = tell(stage, progress);
    if (cancel != nullptr && std::atomic_ref(*cancel).load()) verdict = CopyVerdict::cancel;
    if (verdict == CopyVerdict::go_on || verdict == CopyVerdict::quiet) return true;
    return failure(verdict == CopyVerdict::pause ? ERROR_REQUEST_PAUSED : ERROR_REQUEST_ABORTED);
  }
};

bool copy_contents(FileObject& source, FileObject& target, CopyProgress& progress, CopyWatcher& watcher) {
  if (!watcher.lets_it_go_on(CopyStage::started, progress)) return false;
  std::vector<std::byte> buffer(size_t{256} << 10);
  for (;; ++progress.chunk_number) {
    const auto count = source.read(buffer);
    if (!count) return false;
    if (*count == 0) return watcher.lets_it_go_on(CopyStage::finished, progress);
    progress.chunk_size = *count;
    if (!watcher.lets_it_go_on(CopyStage::chunk_started, progress) || !target.write({buffer.data(), *count})) {
      return false;
    }
    progress.done += *count;
    if (!watcher.lets_it_go_on(CopyStage::chunk_finished, progress)) return false;
  }
}

bool copy_link(const char* leads_to, std::string_view to, bool replace) {
  const auto path = host_path(to);
  if (!path) return false;
  if (os::name_exists(path->c_str()) && !(replace ? delete_file(to) : failure(ERROR_FILE_EXISTS, false))) return false;
  return succeeded(os::make_symbolic_link(leads_to, path->c_str()));
}

bool copy_watched(std::string_view from, std::string_view to, DWORD flags, CopyWatcher watcher) {
  const bool replace = (flags & COPY_FILE_FAIL_IF_EXISTS) == 0;
  const auto link = flags & COPY_FILE_COPY_SYMLINK ? host_path(from) : std::nullopt;
  if (const auto leads_to = link ? os::link_target(link->c_str()) : std::nullopt) {
    return link == host_path(to) ? failure(ERROR_SHARING_VIOLATION) : copy_link(leads_to->c_str(), to, replace);
  }
  const auto source = FileObject::open(from, {.shared = may_read | may_write | may_delete});
  if (!source) return false;
  const auto details = os::details_of(source->file());
  if (!details) return failure(details.error());
  const auto target =
      FileObject::open(to, {.rights = may_write,
                            .shared = 0,
                            .disposition = replace ? Disposition::create_always : Disposition::create_new});
  if (!target) return false;
  // A device, such as NUL, has no permissions or times of its own to take.
  const auto path = target->type() == FileType::disk ? target->current_path() : std::nullopt;
  if (path && !succeeded(os::set_permissions(path->c_str(), details->permissions & 0777))) return false;

  CopyProgress progress{open_handle(source), open_handle(target), details->size};
  const bool copied = copy_contents(*source, *target, progress, watcher);
  const DWORD error = last_error();
  close_handle(progress.source);
  close_handle(progress.target);
  if (copied) return !path || succeeded(os::set_file_times(path->c_str(), std::nullopt, details->modified));
  const bool keeps_part = watcher.verdict == CopyVerdict::stop || watcher.verdict == CopyVerdict::pause;
  if (path && !keeps_part) (void)os::remove_file(path->c_str());
  return failure(error);
}

using ProgressRoutine = CopyVerdict(WINAPI*)(uint64_t size, uint64_t done, uint64_t stream_size, uint64_t stream_done,
                                             DWORD stream, DWORD is_new_stream, HANDLE, HANDLE, void* context);

template <typename Char>
BOOL copy_file_ex(const Char* from, const Char* to, ProgressRoutine routine, void* context, BOOL* cancel, DWORD flags) {
  const auto tell = [&](CopyStage stage, const CopyProgress& now) {
    const bool starts = stage == CopyStage::started;
    if (routine == nullptr || (!starts && stage != CopyStage::chunk_finished)) return CopyVerdict::go_on;
    return call_dll(routine, now.size, now.done, now.size, now.done, 1, starts, now.source, now.target, context);
  };
  return copy_watched(narrow(from), narrow(to), flags, {tell, cancel});
}

template <typename Char>
BOOL copy_file_plainly(const Char* from, const Char* to, BOOL fail_if_exists) {
  return copy_file(narrow(from), narrow(to), !fail_if_exists);
}

struct CopyMessage {
  CopyStage stage;
  DWORD padding = 0, stream = 1, flags = 0;
  HANDLE source, target;
  std::array<uint64_t, 6> numbers;

  static CopyMessage of(CopyStage stage, const CopyProgress& now) {
    const auto [source, target, size, done, chunk, chunk_size] = now;
    const std::array<uint64_t, 6> by_stage[] = {{chunk, chunk_size, size, size},
                                                {chunk, chunk_size, size, done, size, done},
                                                {size, size},
                                                {size, done, size, done}};
    return {.stage = stage, .source = source, .target = target, .numbers = by_stage[static_cast<DWORD>(stage) - 1]};
  }
};

struct CopyParameters {
  DWORD size, flags;
  BOOL* cancel;
  CopyVerdict(WINAPI* routine)(const CopyMessage*, void* context);
  void* context;
};

}  // namespace

bool copy_file(std::string_view from, std::string_view to, bool replace) {
  const auto tell_nobody = [](CopyStage, const CopyProgress&) { return CopyVerdict::quiet; };
  return copy_watched(from, to, replace ? 0 : COPY_FILE_FAIL_IF_EXISTS, {tell_nobody});
}

WIN32_EXPORT_A_AND_W(kernel32, CopyFile, copy_file_plainly);
WIN32_EXPORT_A_AND_W(kernel32, CopyFileEx, copy_file_ex);

WIN32_EXPORT(kernel32, HRESULT, CopyFile2, (const WCHAR* from, const WCHAR* to, const CopyParameters* given)) {
  const CopyParameters asked = given != nullptr ? *given : CopyParameters{sizeof asked, 0, nullptr, nullptr, nullptr};
  const auto tell = [&](CopyStage stage, const CopyProgress& now) {
    const CopyMessage message = CopyMessage::of(stage, now);
    return asked.routine != nullptr ? call_dll(asked.routine, &message, asked.context) : CopyVerdict::quiet;
  };
  const bool copied = asked.size < sizeof asked
                          ? failure(ERROR_INVALID_PARAMETER)
                          : copy_watched(narrow(from), narrow(to), asked.flags, {tell, asked.cancel});
  return copied ? 0 : hresult_of_error(last_error());
}

}  // namespace dlgraft::win32
