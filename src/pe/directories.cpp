#include "pe/directories.h"

#include "pe/limits.h"

namespace dlgraft::pe {
namespace {

LinkAddress relative(const Image& image, uint64_t address) { return LinkAddress(address - image.headers().image_base); }

// Encoded as in a section header: 1 stands for one byte, 2 for two, 3 for four.
uint32_t alignment_of(uint32_t characteristics) {
  const uint32_t code = (characteristics >> 20) & 0xf;
  return code == 0 ? 1 : uint32_t{1} << (code - 1);
}

Result<std::vector<LinkAddress>> read_tls_callbacks(const Image& image, uint64_t list_address) {
  std::vector<LinkAddress> callbacks;
  if (list_address == 0) return callbacks;
  const Bytes list = image.from(relative(image, list_address));
  while (callbacks.size() <= max_tls_callbacks) {
    const auto address = list.read<uint64_t>(callbacks.size() * sizeof(uint64_t));
    if (!address) return bad_image("the list of TLS callbacks runs outside the image");
    if (*address == 0) return callbacks;
    callbacks.push_back(relative(image, *address));
    if (!image.headers().is_code(callbacks.back())) return bad_image("a TLS callback is not in an executable section");
  }
  return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it has more than ", max_tls_callbacks, " TLS callbacks");
}

}  // namespace

Result<std::optional<Tls>> read_tls(const Image& image) {
  const LinkAddress address(image.headers().directory(Directory::tls).address);
  if (address.value == 0) return std::optional<Tls>();
  const auto directory = image.read<TlsDirectory>(address);
  if (!directory) return bad_image("the TLS directory lies outside the image");
  const uint64_t data_size = directory->data_end - directory->data_start;
  Tls tls;
  if (data_size != 0) tls.data = relative(image, directory->data_start);
  if (!fits(tls.data.value, data_size, image.headers().image_size))
    return bad_image("the TLS data lies outside the image");
  if (data_size + directory->zero_fill > max_tls_size) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "its TLS is larger than the limit of ", max_tls_size, " bytes");
  }
  tls.data_size = static_cast<uint32_t>(data_size);
  tls.zero_fill = directory->zero_fill;
  tls.alignment = alignment_of(directory->characteristics);
  tls.index = relative(image, directory->index);
  if (!image.is_in_section(tls.index, sizeof(uint32_t))) return bad_image("the TLS index lies outside the image");
  DLGRAFT_TRY_ASSIGN(tls.callbacks, read_tls_callbacks(image, directory->callbacks));
  return tls;
}

bool has_tls_variables(const Image& image, const Tls& tls) {
  // A runtime starts the data with a mark: MSVC's has one byte, and MinGW's eight. So eight may also be the former and
  // a variable, and then some code has the distance to the index in it.
  const uint64_t size = uint64_t{tls.data_size} + tls.zero_fill;
  if (size > sizeof(uint64_t)) return true;
  for (const Section& section : image.headers().sections) {
    const Bytes code = section.is_executable() ? *image.slice(section.address, section.file_size) : Bytes();
    const auto from_start = static_cast<uint32_t>(tls.index - section.address - sizeof(uint32_t));
    for (uint32_t at = 0; const auto distance = code.read<uint32_t>(at); ++at) {
      if (*distance == from_start - at) return true;
    }
  }
  return false;
}

Result<LoadConfig> read_load_config(const Image& image) {
  LoadConfig config;
  const LinkAddress address(image.headers().directory(Directory::load_config).address);
  if (address.value == 0) return config;
  const auto size = image.read<uint32_t>(address);
  const auto bytes = size ? image.slice(address, *size) : std::nullopt;
  if (!bytes) return bad_image("the load configuration lies outside the image");
  if (const uint64_t cookie = bytes->read<uint64_t>(security_cookie_field).value_or(0); cookie != 0) {
    config.security_cookie = relative(image, cookie);
    if (!image.is_in_section(config.security_cookie, sizeof(uint64_t))) {
      return bad_image("the security cookie lies outside the image");
    }
  }
  // With the ARM64 machine this is ARM64X, whose native half serves.
  if (bytes->read<uint64_t>(hybrid_metadata_field).value_or(0) != 0 && image.headers().machine == Machine::x64) {
    return fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, "it is an ARM64EC image, which mixes x86-64 and aarch64 code");
  }
  return config;
}

}  // namespace dlgraft::pe
