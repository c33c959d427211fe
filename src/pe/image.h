// A PE image's bytes by RVA, as they lie in memory. The readers of its tables work on this.
#pragma once

#include "pe/headers.h"

namespace dlgraft::pe {

class Image {
 public:
  // `memory` holds headers.image_size readable bytes, to which base relocations have not been applied.
  Image(Headers headers, const std::byte* memory) : headers_(std::move(headers)), bytes_(memory, headers_.image_size) {}

  const Headers& headers() const { return headers_; }

  // From `address` to the end of the image. Empty if there is nothing.
  Bytes from(LinkAddress address) const { return bytes_.from(address.value); }
  std::optional<Bytes> slice(LinkAddress address, uint64_t size) const { return from(address).slice(0, size); }
  template <typename T>
  std::optional<T> read(LinkAddress address) const {
    return from(address).read<T>(0);
  }
  // Nothing if it has no end within max_name_length.
  std::optional<std::string_view> name_at(LinkAddress address) const;
  // Empty if the image has no such directory. `what` names it in the error.
  Result<Bytes> directory(Directory which, const char* what) const;

  // Whether the range lies in one section. Whatever the loader writes must.
  bool is_in_section(LinkAddress address, uint64_t size) const;

 private:
  Headers headers_;
  Bytes bytes_;
};

}  // namespace dlgraft::pe
