// NtCreateFile, which unlike CreateFile starts from a handle to a folder, and makes folders too.
#include "win32/kernel32/file_facts.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/ntdll/names.h"
#include "win32/ntdll/status.h"

namespace dlgraft::win32::nt {
namespace {

constexpr ULONG FILE_DIRECTORY_FILE = 0x1, FILE_WRITE_THROUGH = 0x2, synchronous_options = 0x30,
                FILE_NON_DIRECTORY_FILE = 0x40, FILE_DELETE_ON_CLOSE = 0x1000, FILE_OPEN_BY_FILE_ID = 0x2000,
                FILE_OPEN_REPARSE_POINT = 0x200000;
constexpr ULONG OBJ_DONT_REPARSE = 0x1000;

enum class Wish : ULONG { supersede, open, create, open_if, overwrite, overwrite_if };
enum class Done : ULONG_PTR { superseded, opened, created, overwritten };

// Whether any of the parts that the caller named is a symbolic link.
bool passes_a_link(std::string on_host, std::u16string_view name, bool but_for_the_last) {
  if (on_host.size() > 1 && on_host.ends_with('/')) on_host.pop_back();
  if (name.ends_with('\\')) name.remove_suffix(1);
  const auto parts = name.empty() ? 0 : std::ranges::count(name, u'\\') + 1;
  for (ptrdiff_t part = 0; part < parts; ++part, on_host = std::string(directory_of(on_host))) {
    if ((part > 0 || !but_for_the_last) && os::link_target(on_host.c_str())) return true;
  }
  return false;
}

std::shared_ptr<FileObject> open_named_file(const ObjectAttributes& object, OpenRequest request, Wish wish,
                                            ULONG options, Done& done) {
  const bool wants_folder = options & FILE_DIRECTORY_FILE;
  const bool empties = wish == Wish::supersede || wish >= Wish::overwrite;
  if (wish > Wish::overwrite_if || request.shared > 7 ||
      (wants_folder && (empties || (options & FILE_NON_DIRECTORY_FILE)))) {
    return failure(ERROR_INVALID_PARAMETER);
  }
  if (options & FILE_OPEN_BY_FILE_ID) return failure(ERROR_NOT_SUPPORTED);
  const std::u16string_view name = object.name != nullptr ? object.name->view() : u"";
  const auto path = path_named(object.folder, name);
  const auto on_host = path ? host_path(*path) : std::nullopt;
  if (!on_host) return nullptr;
  if ((object.flags & OBJ_DONT_REPARSE) && passes_a_link(*on_host, name, request.link_itself)) {
    return failure(STATUS_REPARSE_POINT_ENCOUNTERED);
  }

  const auto existing = details_of_name(on_host);
  if (existing && wish == Wish::create) return failure(ERROR_ALREADY_EXISTS);
  const bool is_folder = existing && existing->kind == os::FileKind::directory;
  if (is_folder && (options & FILE_NON_DIRECTORY_FILE)) return failure(STATUS_FILE_IS_A_DIRECTORY);
  if (existing && !is_folder && wants_folder &&
      (!existing->is_link || request.link_itself || os::file_info(on_host->c_str()))) {
    return failure(ERROR_DIRECTORY);
  }
  done = !existing                 ? Done::created
         : !empties                ? Done::opened
         : wish == Wish::supersede ? Done::superseded
                                   : Done::overwritten;

  using enum Disposition;
  constexpr Disposition dispositions[] = {create_always, open_existing,     create_new,
                                          open_always,   truncate_existing, create_always};
  request.disposition = wants_folder ? open_existing : dispositions[static_cast<ULONG>(wish)];
  if (wants_folder && !existing && wish != Wish::open && !create_folder(*path)) {
    if (wish == Wish::create || last_error() != ERROR_ALREADY_EXISTS) return nullptr;
  }
  return FileObject::open(*path, request);
}

}  // namespace

WIN32_EXPORT(kernel32, NTSTATUS, NtCreateFile,
             (HANDLE * handle, DWORD access, const ObjectAttributes* object, Outcome* outcome, void* /*allocation*/,
              ULONG attributes, ULONG sharing, Wish wish, ULONG options)) {
  OpenRequest request = request_for_access(access);
  request.shared = sharing;
  request.create_read_only = attributes & FILE_ATTRIBUTE_READONLY;
  request.delete_on_close = options & FILE_DELETE_ON_CLOSE;
  request.allow_folder = true;
  request.write_through = options & FILE_WRITE_THROUGH;
  request.overlapped = !(options & synchronous_options);
  request.link_itself = options & FILE_OPEN_REPARSE_POINT;
  Done done{};
  const NTSTATUS status = status_after([&] {
    auto file =
        object != nullptr ? open_named_file(*object, request, wish, options, done) : failure(ERROR_INVALID_PARAMETER);
    *handle = file ? open_handle(std::move(file)) : nullptr;
    return *handle != nullptr;
  });
  *outcome = {status, status == 0 ? static_cast<ULONG_PTR>(done) : 0};
  return status;
}

WIN32_EXPORT(kernel32, NTSTATUS, NtOpenFile,
             (HANDLE * handle, DWORD access, const ObjectAttributes* object, Outcome* outcome, ULONG sharing,
              ULONG options)) {
  return api_NtCreateFile(handle, access, object, outcome, nullptr, 0, sharing, Wish::open, options);
}

// No object has a name in ntdll's tree, where a file's would start with that of a device.
WIN32_EXPORT(kernel32, NTSTATUS, NtQueryObject, (HANDLE handle)) {
  return status_after([&] { return any_object_of(handle) && failure(ERROR_NOT_SUPPORTED, false); });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtCreateNamedPipeFile, ()) { return status_of_error(ERROR_NOT_SUPPORTED); }

}  // namespace dlgraft::win32::nt
