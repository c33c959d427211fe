// musl's iconv writes a star for what it cannot convert, knows no //TRANSLIT or //IGNORE, and is big-endian by default.
#include <iconv.h>
#include <langinfo.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <string_view>

#include "bridge/common.h"

namespace dlgraft::bridge::from_glibc {
namespace {

constexpr size_t iconv_failure = SIZE_MAX;
bool is_open(iconv_t descriptor) { return address_of(descriptor).value != UINT64_MAX; }

struct Charset {
  explicit Charset(std::string_view given) {
    size_t size = 0;
    for (const char letter : given.substr(0, given.find('/'))) {
      if (isalnum(letter) && size + 3 < sizeof name) name[size++] = static_cast<char>(toupper(letter));
    }
    if (size == 0) std::strcpy(name, MB_CUR_MAX > 1 ? "UTF8" : "ASCII");
    if (is("ANSIX341968")) std::strcpy(name, "ASCII");
    mark_size = is("UTF16") ? 2 : is("UTF32") ? 4 : 0;
    if (mark_size != 0 || is("UCS2") || is("UCS4")) std::strcpy(name + size, is("UCS4") ? "BE" : "LE");
  }

  bool is(std::string_view other) const { return other == name; }
  size_t unit_size() const {
    const std::string_view text = name;
    return text.starts_with("UTF16") || text.starts_with("UCS2") ? 2 : has_every_letter() && !is("UTF8") ? 4 : 1;
  }
  bool has_every_letter() const {
    return std::string_view(name).starts_with("UTF") || std::string_view(name).starts_with("UCS4") || is("WCHART");
  }

  char name[48] = {};
  size_t mark_size;  // of its byte order mark, if it has one
};

struct Buffers {
  char** in;
  size_t* in_left;
  char** out;
  size_t* out_left;

  void skip(size_t size) const { *in += size, *in_left -= size; }
  bool put(const char* bytes, size_t size) const {
    if (*out_left < size) return failing(E2BIG, false);
    std::memcpy(*out, bytes, size);
    *out += size, *out_left -= size;
    return true;
  }
};

struct Converter {
  // Chooses the order of bytes by a mark at the start of the input, and writes one at the start of the output.
  bool pass_marks(const Buffers& buffers) {
    constexpr char little[] = "\xff\xfe\0\0";
    constexpr std::string_view big("\0\0\xfe\xff", 4);
    if (const size_t size = from.mark_size; size != 0 && !has_read) {
      if (*buffers.in_left < size) return failing(EINVAL, false);
      const bool is_big = big.ends_with({*buffers.in, size});
      from.name[5] = is_big ? 'B' : 'L';
      const iconv_t other = iconv_open(to.name, from.name);
      if (!is_open(other)) return false;
      iconv_close(std::exchange(hosts, other));
      if (is_big || std::memcmp(*buffers.in, little, size) == 0) buffers.skip(size);
    }
    has_read = true;
    return has_written || (has_written = buffers.put(little, to.mark_size));
  }

  // Gives musl's count of stars. The input is offered a byte more at a time, so that it takes one letter alone.
  size_t convert_letter(const Buffers& buffers, size_t& taken, char* letter, size_t& size) const {
    for (size_t offered = 1; offered <= *buffers.in_left; ++offered) {
      char* in = *buffers.in;
      char* out = letter;
      size_t in_left = offered;
      size_t out_left = size;
      const size_t stars = iconv(hosts, &in, &in_left, &out, &out_left);
      if (stars == iconv_failure && errno == EINVAL && in_left == offered) continue;
      taken = offered - in_left;
      size -= out_left;
      // For UCS-2 musl writes the replacement character instead, and counts nothing.
      const bool is_replaced = stars == 0 && size == 2 && taken == 4 && std::string_view(to.name).starts_with("UCS2") &&
                               letter[0] + letter[1] == '\xff' + '\xfd';
      return is_replaced ? 1 : stars;
    }
    return iconv_failure;
  }

  size_t convert_letters(const Buffers& buffers) const {
    size_t replaced = 0;
    bool has_dropped = false;
    while (*buffers.in_left != 0) {
      char letter[16];
      size_t size = sizeof letter;
      size_t taken = 0;
      const size_t stars = convert_letter(buffers, taken, letter, size);
      if (stars == iconv_failure && errno != EILSEQ) return iconv_failure;
      if (stars == 1 && replaces) {
        std::fill_n(letter, size, '\0')[to.is("UCS2LE") ? -2 : -1] = '?';
        ++replaced;
      } else if (stars != 0) {
        if (!drops) return failing(EILSEQ, iconv_failure);
        has_dropped = true;
        size = 0;
      }
      if (!buffers.put(letter, size)) return iconv_failure;
      buffers.skip(taken != 0 ? taken : from.unit_size());
    }
    return has_dropped ? failing(EILSEQ, iconv_failure) : replaced;
  }

  Charset to;
  Charset from;
  bool replaces;
  bool drops;
  iconv_t hosts = iconv_open(to.name, from.name);
  bool has_read = false;
  bool has_written = false;
};

}  // namespace

BRIDGED(iconv_t, iconv_open, (const char* to, const char* from)) {
  const Converter opened{Charset(to), Charset(from), strcasestr(to, "TRANSLIT") != nullptr,
                         strcasestr(to, "IGNORE") != nullptr};
  if (!is_open(opened.hosts)) return opened.hosts;
  if (void* const block = malloc(sizeof opened)) return new (block) Converter(opened);
  iconv_close(opened.hosts);
  return failing(ENOMEM, pointer_to(Address(UINT64_MAX)));
}

BRIDGED(size_t, iconv, (iconv_t descriptor, char** in, size_t* in_left, char** out, size_t* out_left)) {
  if (!is_open(descriptor)) return failing(EBADF, iconv_failure);
  Converter& converter = *static_cast<Converter*>(descriptor);
  if (in == nullptr || *in == nullptr) return converter.has_read = converter.has_written = false, 0;
  if (*in_left == 0) return 0;
  const Buffers buffers{in, in_left, out, out_left};
  if (!converter.pass_marks(buffers)) return iconv_failure;
  if (converter.to.has_every_letter() && !converter.drops) return iconv(converter.hosts, in, in_left, out, out_left);
  const int before = errno;
  const size_t replaced = converter.convert_letters(buffers);
  if (replaced != iconv_failure) errno = before;
  return replaced;
}

BRIDGED(int, iconv_close, (iconv_t descriptor)) {
  if (!is_open(descriptor)) return failing(EBADF, -1);
  const Block<Converter> converter(static_cast<Converter*>(descriptor));
  return iconv_close(converter->hosts);
}

}  // namespace dlgraft::bridge::from_glibc
