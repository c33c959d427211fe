// A PE image's bytes by RVA, whether they lie as in the file or as in memory. The readers of its tables work on this.
#pragma once

#include "pe/headers.h"

namespace dlgraft::pe {

class Image {
 public:
  // `file` is the whole file, and must outlive the image and all that is read from it.
  static Result<Image> of_file(Bytes file);
  // `memory` holds headers.image_size readable bytes, to which base relocations have not been applied.
  static Image in_memory(Headers headers, const std::byte* memory) {
    const Bytes bytes(memory, headers.image_size);
    return {std::move(headers), bytes, true};
  }

  const Headers& headers() const { return headers_; }

  // From `address` to the end of what can be read in one piece. Empty if there is nothing.
  Bytes from(LinkAddress address) const;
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
  Image(Headers headers, Bytes bytes, bool is_in_memory)
      : headers_(std::move(headers)), bytes_(bytes), is_in_memory_(is_in_memory) {}

  Headers headers_;
  Bytes bytes_;
  bool is_in_memory_;
};

}  // namespace dlgraft::pe
