#include "platform/windows/runtime/tls_helper.h"

#include <bit>

#include "loader/lock.h"
#include "os/system.h"
#include "platform/windows/system.h"

namespace dlgraft::windows {
namespace {

constexpr DWORD helper_file_alignment = 512;
constexpr DWORD helper_section = 4096;  // the address of its one section
constexpr std::string_view helper_prefix = "dlgraft-tls-";

struct HelperHeaders {
  IMAGE_DOS_HEADER dos;
  IMAGE_NT_HEADERS64 nt;
  IMAGE_SECTION_HEADER section;
};

// The start of the section. The template follows.
struct HelperTables {
  IMAGE_TLS_DIRECTORY64 tls;
  IMAGE_BASE_RELOCATION block;
  WORD relocations[4];  // for the directory's addresses
  uint64_t no_callbacks;
  uint64_t index;
};

// The zeros are written out too, as not every Windows has honoured SizeOfZeroFill.
std::string helper_image(const TlsTemplate& contents) {
  constexpr uint64_t base = 0x1'8000'0000;
  constexpr uint64_t tables_address = base + helper_section;
  const auto tls_size = static_cast<DWORD>(contents.data.size() + contents.zero_fill);
  const auto section_size = static_cast<DWORD>(align_up(sizeof(HelperTables) + tls_size, helper_file_alignment));

  HelperTables tables{};
  tables.tls.StartAddressOfRawData = tables_address + sizeof tables;
  tables.tls.EndAddressOfRawData = tables.tls.StartAddressOfRawData + tls_size;
  tables.tls.AddressOfIndex = tables_address + offsetof(HelperTables, index);
  tables.tls.AddressOfCallBacks = tables_address + offsetof(HelperTables, no_callbacks);
  tables.tls.Characteristics = static_cast<DWORD>(std::bit_width(contents.alignment)) * IMAGE_SCN_ALIGN_1BYTES;
  tables.block = {helper_section, sizeof tables.block + sizeof tables.relocations};
  for (WORD field = 0; field < 4; ++field)
    tables.relocations[field] = static_cast<WORD>(IMAGE_REL_BASED_DIR64 << 12 | field * 8);

  HelperHeaders headers{};
  headers.dos.e_magic = IMAGE_DOS_SIGNATURE;
  headers.dos.e_lfanew = offsetof(HelperHeaders, nt);
  headers.nt.Signature = IMAGE_NT_SIGNATURE;
  headers.nt.FileHeader.Machine = IMAGE_FILE_MACHINE_AMD64;
  headers.nt.FileHeader.NumberOfSections = 1;
  headers.nt.FileHeader.SizeOfOptionalHeader = sizeof headers.nt.OptionalHeader;
  headers.nt.FileHeader.Characteristics = IMAGE_FILE_EXECUTABLE_IMAGE | IMAGE_FILE_LARGE_ADDRESS_AWARE | IMAGE_FILE_DLL;
  IMAGE_OPTIONAL_HEADER64& optional = headers.nt.OptionalHeader;
  optional.Magic = IMAGE_NT_OPTIONAL_HDR64_MAGIC;
  optional.SizeOfInitializedData = section_size;
  optional.ImageBase = base;
  optional.SectionAlignment = helper_section;
  optional.FileAlignment = helper_file_alignment;
  optional.MajorOperatingSystemVersion = optional.MajorSubsystemVersion = 6;
  optional.SizeOfImage = static_cast<DWORD>(helper_section + align_up(section_size, helper_section));
  optional.SizeOfHeaders = helper_file_alignment;
  optional.Subsystem = IMAGE_SUBSYSTEM_WINDOWS_GUI;
  optional.DllCharacteristics = IMAGE_DLLCHARACTERISTICS_HIGH_ENTROPY_VA | IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE |
                                IMAGE_DLLCHARACTERISTICS_NX_COMPAT;
  optional.NumberOfRvaAndSizes = IMAGE_NUMBEROF_DIRECTORY_ENTRIES;
  optional.DataDirectory[IMAGE_DIRECTORY_ENTRY_TLS] = {helper_section, sizeof tables.tls};
  optional.DataDirectory[IMAGE_DIRECTORY_ENTRY_BASERELOC] = {helper_section + offsetof(HelperTables, block),
                                                             tables.block.SizeOfBlock};
  std::memcpy(headers.section.Name, ".tls", 4);
  headers.section.Misc.VirtualSize = headers.section.SizeOfRawData = section_size;
  headers.section.VirtualAddress = helper_section;
  headers.section.PointerToRawData = helper_file_alignment;
  headers.section.Characteristics = IMAGE_SCN_CNT_INITIALIZED_DATA | IMAGE_SCN_MEM_READ | IMAGE_SCN_MEM_WRITE;

  static_assert(sizeof headers <= helper_file_alignment);
  std::string image(helper_file_alignment + section_size, '\0');
  std::memcpy(image.data(), &headers, sizeof headers);
  std::memcpy(&image[helper_file_alignment], &tables, sizeof tables);
  contents.data.as_text().copy(&image[helper_file_alignment + sizeof tables], contents.data.size());
  return image;
}

os::File open_helper(const std::wstring& path, DWORD access, DWORD creation, DWORD flags) {
  return os::File::adopt(
      platform::descriptor_of(CreateFileW(path.c_str(), access, FILE_SHARE_READ, nullptr, creation, flags, nullptr)));
}

// Windows deletes no file that is still mapped, so a process may leave its helpers behind. One that is in use is open,
// and cannot be deleted. One that is being written is new.
void delete_old_helpers(std::string_view folder) {
  constexpr uint64_t least_age = 60 * 10'000'000;  // a minute
  FILETIME now;
  GetSystemTimeAsFileTime(&now);
  WIN32_FIND_DATAW entry;
  const HANDLE search =
      FindFirstFileW(platform::system_path(join_path(folder, concat(helper_prefix, "*.dll"))).c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) return;
  const ScopeExit close([&] { FindClose(search); });
  do {
    if (std::bit_cast<uint64_t>(entry.ftLastWriteTime) + least_age > std::bit_cast<uint64_t>(now)) continue;
    DeleteFileW(platform::system_path(join_path(folder, platform::narrow(entry.cFileName))).c_str());
  } while (FindNextFileW(search, &entry));
}

// Creating the file tells of any failure.
void make_folders(std::string_view path) {
  const std::wstring wide = platform::system_path(path);
  if (CreateDirectoryW(wide.c_str(), nullptr) || GetLastError() != ERROR_PATH_NOT_FOUND) return;
  if (directory_of(path).size() < path.size()) make_folders(directory_of(path));
  CreateDirectoryW(wide.c_str(), nullptr);
}

// The result keeps others from changing the file, and deletes it when it is closed.
Result<os::File> write_helper(const std::wstring& path, const std::string& image) {
  {
    const os::File file = open_helper(path, GENERIC_WRITE, CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY);
    if (!file) return platform::windows_error(GetLastError(), "cannot create a file");
    DWORD written = 0;
    if (!WriteFile(platform::handle_of(file), image.data(), static_cast<DWORD>(image.size()), &written, nullptr)) {
      return platform::windows_error(GetLastError(), "cannot write a file");
    }
  }
  // Windows loads no file that is open for writing. So it is opened again, and must not have changed in between.
  os::File file = open_helper(path, GENERIC_READ | DELETE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE);
  if (!file) return platform::windows_error(GetLastError(), "cannot open the new file");
  std::string found(image.size() + 1, '\0');
  DLGRAFT_TRY_ASSIGN(const size_t count, file.read_at({}, std::as_writable_bytes(std::span(found))));
  if (found.compare(0, count, image) != 0)
    return fail(DLGRAFT_ERROR_PERMISSION_DENIED, "another process has changed the file");
  return file;
}

class TlsHelper final : public TlsIndex {
 public:
  ~TlsHelper() override {
    const loader::LockLent lent;
    if (module_ != nullptr) FreeLibrary(module_);
  }

  Result<void> load(const std::string& folder, const TlsTemplate& contents) {
    uint64_t number = 0;
    DLGRAFT_TRY(os::random_bytes(std::as_writable_bytes(std::span(&number, 1))));
    const std::wstring path = platform::system_path(join_path(folder, concat(helper_prefix, Hex{number}, ".dll")));
    auto file = write_helper(path, helper_image(contents));
    if (!file) {
      DeleteFileW(path.c_str());
      return file.take_failure();
    }
    file_ = std::move(*file);
    const loader::LockLent lent;
    module_ = LoadLibraryExW(path.c_str(), nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
    return module_ != nullptr ? Result<void>()
                              : platform::windows_error(GetLastError(), "Windows does not load the file");
  }

  uint32_t value() const override {
    return static_cast<uint32_t>(pointer_to<HelperTables>(address_of(module_) + helper_section)->index);
  }

 private:
  os::File file_;
  HMODULE module_ = nullptr;
};

}  // namespace

Result<std::unique_ptr<TlsIndex>> load_tls_helper(const TlsTemplate& contents) {
  constexpr std::string_view need =
      "it has thread-local variables (TLS), for which Windows needs a file in a writable folder";
  constexpr std::string_view remedy = "\n  dlgraft_options_set_cache_dir names a folder for it.";
  if (!contents.folder) return fail(DLGRAFT_ERROR_PERMISSION_DENIED, need, ", and the options allow no file", remedy);
  const auto temporary = [](wchar_t* text, DWORD size) { return GetTempPathW(size, text); };
  const std::string folder =
      contents.folder->empty() ? platform::narrow(platform::text_from(temporary)) : std::string(*contents.folder);
  if (!contents.folder->empty()) make_folders(folder);
  // The loader's lock guards it.
  static Immortal<std::string> tidied_folder;
  if (std::exchange(*tidied_folder, folder) != folder) delete_old_helpers(folder);
  auto helper = std::make_unique<TlsHelper>();
  auto loaded = helper->load(folder, contents);
  if (loaded) return helper;
  const dlgraft_status code = loaded.error().code;
  return fail(code == DLGRAFT_ERROR_FILE_NOT_FOUND ? DLGRAFT_ERROR_SYSTEM : code, need, "\n  ", Untrusted{folder}, ": ",
              loaded.error().message, remedy);
}

}  // namespace dlgraft::windows
