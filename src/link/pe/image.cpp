#include "link/pe/image.h"

#include "pe/limits.h"

namespace dlgraft::link {

Result<pe::Headers> read_pe_headers(const Source& source, const arch::Architecture* wanted) {
  Bytes start = source.head();
  arena::Vector<std::byte> longer;
  const uint64_t most = std::min<uint64_t>(source.size(), pe::max_headers_size);
  if (pe::headers_extent(start) > start.size() && most > start.size()) {
    longer.resize(most);
    DLGRAFT_TRY(source.read({}, longer));
    start = Bytes(longer.data(), longer.size());
  }
  auto headers = pe::read_headers(start, source.size());
  if (headers && wanted != nullptr && static_cast<uint16_t>(headers->machine) != wanted->pe_machine) {
    headers = fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, "it is a Windows image for ", pe::machine_name(headers->machine));
  }
  if (headers || headers.error().code != DLGRAFT_ERROR_WRONG_ARCHITECTURE) return headers;
  return fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, headers.error().message,
              wanted ? concat(", but the host is 64-bit ", wanted->name) : ", not for 64-bit x86-64 or aarch64");
}

Result<void> check_may_be_opened(const pe::Headers& headers) {
  return headers.is_dll ? Result<void>() : bad_image("it is a Windows program, not a DLL");
}

Result<void> copy_sections(const Source& source, const pe::Headers& headers, std::byte* memory) {
  DLGRAFT_TRY(source.read({}, {memory, headers.headers_size}));
  for (const pe::Section& section : headers.sections) {
    if (is_copied(section)) {
      DLGRAFT_TRY(source.read(section.file_offset, {memory + section.address.value, section.file_size}));
    }
  }
  return {};
}

Result<void> DllImage::read_exports_and_imports() {
  DLGRAFT_TRY_ASSIGN(exports, pe::Exports::read(image));
  DLGRAFT_TRY_ASSIGN(imports, pe::read_imports(image));
  return {};
}

Result<void> DllImage::read_directories() {
  DLGRAFT_TRY_ASSIGN(const pe::LoadConfig config, pe::read_load_config(image));
  security_cookie = config.security_cookie;
  DLGRAFT_TRY_ASSIGN(tls, pe::read_tls(image));
  DLGRAFT_TRY_ASSIGN(exception_table, pe::read_exception_table(image));
  return {};
}

}  // namespace dlgraft::link
