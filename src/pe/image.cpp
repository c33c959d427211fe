#include "pe/image.h"

#include "pe/limits.h"

namespace dlgraft::pe {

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
