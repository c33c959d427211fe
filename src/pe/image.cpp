#include "pe/image.h"

#include "pe/limits.h"

namespace dlgraft::pe {

Result<Image> Image::of_file(Bytes file) {
  DLGRAFT_TRY_ASSIGN(Headers headers, read_headers(file, file.size()));
  return Image(std::move(headers), file, false);
}

Bytes Image::from(LinkAddress address) const {
  if (is_in_memory_) return bytes_.from(address.value);
  if (address.value < headers_.headers_size) return Bytes(bytes_.data(), headers_.headers_size).from(address.value);
  const Section* section = headers_.section_at(address);
  if (section == nullptr) return {};
  return bytes_.slice(section->file_offset.value, section->file_size)
      .value_or(Bytes())
      .from(address - section->address);
}

std::optional<std::string_view> Image::name_at(LinkAddress address) const {
  const Bytes rest = from(address);
  return rest.slice(0, max_name_length + 1).value_or(rest).c_string(0);
}

Result<Bytes> Image::directory(Directory which, const char* what) const {
  const DataDirectory entry = headers_.directory(which);
  const auto bytes = slice(LinkAddress(entry.address), entry.size);
  if (!bytes) return bad_image("the ", what, " directory lies outside the image");
  return *bytes;
}

bool Image::is_in_section(LinkAddress address, uint64_t size) const {
  const Section* section = headers_.section_at(address);
  return section != nullptr && fits(address - section->address, size, section->size);
}

}  // namespace dlgraft::pe
