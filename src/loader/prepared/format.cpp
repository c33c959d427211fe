#include "loader/prepared/format.h"

#include "base/digest.h"

namespace dlgraft::loader::prepared {
namespace {

template <typename T>
bool read_extent(Bytes bytes, Extent extent, std::span<const T>& items) {
  const auto found = bytes.array<T>(extent.offset, extent.count);
  if (found) items = *found;
  return found.has_value();
}

std::optional<MemberView> view_of(const Member& member, Bytes bytes, const Header& header) {
  MemberView view{&member, {}, {}, {}, {}, {}, {}};
  std::span<const char> path;
  std::span<const char> excerpt;
  if (!read_extent(bytes, member.path, path) || !read_extent(bytes, member.excerpt, excerpt) ||
      !read_extent(bytes, member.bindings, view.bindings) || !read_extent(bytes, member.places, view.places) ||
      !read_extent(bytes, member.uses, view.uses) || !read_extent(bytes, member.busy_pages, view.busy_pages)) {
    return std::nullopt;
  }
  view.path = {path.data(), path.size()};
  view.excerpt = {excerpt.data(), excerpt.size()};
  const bool is_aligned = ((member.address | member.pages_offset | member.pages_size) & (header.page_size - 1)) == 0;
  if (!is_aligned || member.address == 0 || !fits(member.pages_offset, member.pages_size, header.file_size)) return {};
  return view;
}

}  // namespace

uint64_t metadata_checksum(Bytes bytes) { return Digest().add(bytes.from(offsetof(Header, pages_checksum))).value(); }

Result<Header> read_header(Bytes start, uint64_t file_size) {
  if (!start.as_text().starts_with(magic)) return bad_image("it is no prepared image");
  if (const auto version = start.read<uint32_t>(offsetof(Header, version)); version && *version != format_version) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it has format version ", *version, ", not ", format_version);
  }
  const auto header = start.read<Header>(0);
  if (!header || header->file_size != file_size) return bad_image("it is truncated, or has grown");
  if (header->metadata_size < sizeof(Header) ||
      header->metadata_size > std::min<uint64_t>(file_size, max_metadata_size) || !is_power_of_two(header->page_size)) {
    return bad_image("its header is damaged");
  }
  return *header;
}

Result<Metadata> read_metadata(Bytes bytes, uint64_t file_size) {
  DLGRAFT_TRY_ASSIGN(const Header header, read_header(bytes, file_size));
  const auto members = bytes.array<Member>(sizeof(Header), header.member_count).value_or(std::span<const Member>());
  Metadata metadata{header, {}};
  if (bytes.size() == header.metadata_size && metadata_checksum(bytes) == header.metadata_checksum) [[likely]] {
    metadata.members.reserve(members.size());
    for (const Member& member : members) {
      if (const auto view = view_of(member, bytes, header)) metadata.members.push_back(*view);
    }
  }
  if (members.empty() || metadata.members.size() != members.size()) return bad_image("its tables are damaged");
  return metadata;
}

}  // namespace dlgraft::loader::prepared
