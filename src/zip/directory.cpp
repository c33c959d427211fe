#include "zip/directory.h"

#include <algorithm>

namespace dlgraft::zip {
namespace {

template <typename Record>
Result<Record> read_record(Read read, FileOffset offset) {
  Record record;
  DLGRAFT_TRY(read(offset, std::as_writable_bytes(std::span(&record, 1))));
  return record;
}

// What the records at the end of a file say.
struct Ending {
  FileOffset archive_start;
  FileOffset directory_start;
  uint64_t directory_size;
  arena::String comment;
};

// The directory is found by its distance from the end. Its stated offset then tells how many bytes lie in front of the
// archive, as when that has been appended to a program.
Result<Ending> follow_end_record(Read read, FileOffset place, const EndRecord& end) {
  uint64_t size = end.directory_size;
  uint64_t offset = end.directory_offset;
  bool is_split = end.disk != 0 || end.directory_disk != 0;
  struct Zip64 {
    EndRecord64 end;
    Locator64 locator;
  };
  if (place.value >= sizeof(Zip64)) {
    DLGRAFT_TRY_ASSIGN(const Zip64 wide, read_record<Zip64>(read, place - sizeof(Zip64)));
    if (wide.locator.signature == locator64_signature && wide.end.signature == end64_signature) {
      place = place - sizeof(Zip64);
      size = wide.end.directory_size;
      offset = wide.end.directory_offset;
      is_split = wide.end.disk != 0 || wide.end.directory_disk != 0;
    }
  }
  if (is_split) return fail(DLGRAFT_ERROR_UNSUPPORTED, "the archive is split over several files; join them first");
  if (!fits(offset, size, place.value)) return damaged("its directory lies outside the file");
  const FileOffset start = place - size;
  if (size != 0) {
    DLGRAFT_TRY_ASSIGN(const uint32_t signature, read_record<uint32_t>(read, start));
    if (signature != central_signature) return damaged("its directory is not where its end says");
  }
  return Ending{start - offset, start, size, {}};
}

// A comment may hold anything, an end record's signature too. So the last record that leads to entries counts, and
// failing that the verdict on the last of all. Nothing if the tail has none.
std::optional<Result<Ending>> find_ending_in(Bytes tail, FileOffset tail_start, Read read) {
  std::optional<Result<Ending>> last;
  for (size_t at = tail.size(); at-- != 0;) {
    if (tail.read<uint32_t>(at) != end_signature) continue;
    const auto end = tail.read<EndRecord>(at);
    const auto comment = end ? tail.slice(at + sizeof(EndRecord), end->comment_length) : std::nullopt;
    if (!comment) continue;
    Result<Ending> ending = follow_end_record(read, tail_start + at, *end);
    if (ending && ending->directory_size != 0) {
      ending->comment = comment->as_text();
      return ending;
    }
    if (!last) last = std::move(ending);
  }
  return last;
}

Result<Ending> find_ending(Read read, uint64_t file_size) {
  constexpr uint64_t usual_tail = 256;
  constexpr uint64_t longest_tail = sizeof(EndRecord) + UINT16_MAX;
  for (const uint64_t wanted : {usual_tail, longest_tail}) {
    const uint64_t size = std::min(wanted, file_size);
    const arena::Buffer tail(wanted);
    DLGRAFT_TRY(read(FileOffset(file_size - size), {tail.data(), size}));
    auto ending = find_ending_in({tail.data(), size}, FileOffset(file_size - size), read);
    if (ending && (wanted == longest_tail || (*ending && (*ending)->directory_size != 0))) return std::move(*ending);
  }
  if (const auto first = read_record<uint32_t>(read, {}); first && *first == local_signature) {
    return damaged("it has no directory at its end, and may have been cut short");
  }
  return bad_image("the file before the \"!/\" is not a ZIP archive");
}

// The field has only those of the three values that the header has no room for, in this order.
Result<void> read_zip64_field(Entry& entry, Bytes extra) {
  Bytes values;
  while (const auto field = extra.read<ExtraField>(0)) {
    if (field->id == zip64_field) values = extra.slice(sizeof(ExtraField), field->size).value_or(Bytes());
    extra = extra.from(sizeof(ExtraField) + field->size);
  }
  for (uint64_t* value : {&entry.size, &entry.packed_size, &entry.header_offset}) {
    if (*value != in_zip64_field) continue;
    const auto wide = values.read<uint64_t>(0);
    if (!wide) return damaged("the entry ", Untrusted{entry.name}, " lacks its ZIP64 sizes");
    *value = *wide;
    values = values.from(sizeof *wide);
  }
  return {};
}

// Some Windows tools write backslashes, and tar writes "./" in front.
Entry entry_for(const CentralHeader& header, std::span<char> spelling) {
  const bool has_mode = header.made_by >> 8 == system_unix || header.made_by >> 8 == system_macos;
  if (!has_mode) std::ranges::replace(spelling, '\\', '/');
  std::string_view name(spelling.data(), spelling.size());
  Entry::Kind kind = name.ends_with('/') ? Entry::Kind::folder : Entry::Kind::file;
  if (has_mode && (header.external_attributes >> 16 & mode_type_mask) == mode_link) kind = Entry::Kind::link;
  while (name.starts_with('/') || name.starts_with("./")) name.remove_prefix(1);
  while (name.ends_with('/')) name.remove_suffix(1);
  return {.name = name,
          .kind = kind,
          .is_encrypted = (header.flags & flag_encrypted) != 0,
          .method = header.method,
          .crc = header.crc,
          .packed_size = header.packed_size,
          .size = header.size,
          .header_offset = header.header_offset};
}

std::string name_of(Method method) {
  switch (method) {
    case Method::deflate64:
      return "Deflate64";
    case Method::bzip2:
      return "bzip2";
    case Method::lzma:
      return "LZMA";
    case Method::zstd:
      return "Zstandard";
    case Method::xz:
      return "XZ";
    default:
      return concat("method ", static_cast<uint16_t>(method));
  }
}

Result<void> check_can_unpack(const Entry& entry) {
  if (entry.is_encrypted) return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is encrypted; pack it without a password");
  if (entry.method != Method::stored && entry.method != Method::deflated) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is compressed with ", name_of(entry.method),
                "; pack it stored or deflated");
  }
  if (entry.size > max_entry_size) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it unpacks to ", entry.size, " bytes; the limit is ", max_entry_size);
  }
  constexpr uint64_t best_deflate_ratio = 1032;
  const bool is_possible = entry.method == Method::stored ? entry.size == entry.packed_size
                                                          : entry.size / best_deflate_ratio <= entry.packed_size;
  if (!is_possible) return damaged("the entry's ", entry.packed_size, " bytes cannot unpack to ", entry.size);
  return {};
}

}  // namespace

Result<Directory> Directory::read(Read read, uint64_t file_size) {
  DLGRAFT_TRY_ASSIGN(const Ending ending, find_ending(read, file_size));
  if (ending.directory_size > max_directory_size) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "the archive's directory has ", ending.directory_size,
                " bytes; the limit is ", max_directory_size);
  }
  Directory directory;
  directory.archive_start_ = ending.archive_start;
  directory.directory_start_ = ending.directory_start;
  if (std::string_view comment = ending.comment; comment.starts_with(bundle_mark)) {
    comment.remove_prefix(bundle_mark.size());
    const std::string_view format = comment.substr(0, comment.find_first_not_of("0123456789"));
    directory.is_bundle_ = format == bundle_format;
    if (!directory.is_bundle_ && !format.empty()) {
      return fail(DLGRAFT_ERROR_UNSUPPORTED, "the bundle is of format ", format, ", which takes a later dlgraft");
    }
  }
  if (ending.directory_size == 0) return directory;
  directory.records_ = arena::Buffer(ending.directory_size);
  DLGRAFT_TRY(read(ending.directory_start, {directory.records_.data(), ending.directory_size}));
  DLGRAFT_TRY(directory.parse_records(ending.directory_size));
  return directory;
}

// The stated count is not used, since some tools let it wrap at 65536.
Result<void> Directory::parse_records(uint64_t size) {
  const Bytes records(records_.data(), size);
  for (uint64_t at = 0; at < size;) {
    const auto header = records.read<CentralHeader>(at);
    const uint64_t name_at = at + sizeof(CentralHeader);
    if (header) at = name_at + header->name_length + header->extra_length + header->comment_length;
    if (!header || header->signature != central_signature || at > size) {
      return damaged("its directory breaks off after ", entries_.size(), " entries");
    }
    Entry entry = entry_for(*header, {reinterpret_cast<char*>(records_.data() + name_at), header->name_length});
    DLGRAFT_TRY(read_zip64_field(entry, *records.slice(name_at + header->name_length, header->extra_length)));
    if (!entry.name.empty()) entries_.push_back(entry);
  }
  // The names lie in the directory's order, so their addresses settle ties.
  std::ranges::sort(entries_, {}, [](const Entry& entry) { return std::pair(entry.name, entry.name.data()); });
  return {};
}

const Entry* Directory::find(std::string_view name) const {
  const auto after = std::ranges::upper_bound(entries_, name, {}, &Entry::name);
  return after != entries_.begin() && after[-1].name == name ? &after[-1] : nullptr;
}

std::span<const Entry> Directory::below(std::string_view folder) const {
  if (folder.empty()) return entries_;
  const arena::String prefix = arena::concat(folder, "/");
  const auto first = std::ranges::lower_bound(entries_, std::string_view(prefix), {}, &Entry::name);
  const auto is_below = [&](const Entry& entry) { return entry.name.starts_with(prefix); };
  return {first, std::partition_point(first, entries_.end(), is_below)};
}

Result<FileOffset> Directory::locate_data(const Entry& entry, Read read) const {
  DLGRAFT_TRY(check_can_unpack(entry));
  const uint64_t room = directory_start_ - archive_start_;
  if (!fits(entry.header_offset, sizeof(LocalHeader), room)) return damaged("the entry lies outside the file");
  DLGRAFT_TRY_ASSIGN(const auto header, read_record<LocalHeader>(read, archive_start_ + entry.header_offset));
  if (header.signature != local_signature || header.method != entry.method) {
    return damaged("the entry is not where the directory says");
  }
  const uint64_t data = entry.header_offset + sizeof header + header.name_length + header.extra_length;
  if (!fits(data, entry.packed_size, room)) return damaged("the entry runs into the directory");
  return archive_start_ + data;
}

}  // namespace dlgraft::zip
