#include "loader/pe/image_cache.h"

#include "arch/native.h"
#include "base/digest.h"
#include "loader/pe/stored_pages.h"
#include "loader/prepared/folder.h"
#include "loader/prepared/image_file.h"
#include "pe/relocations.h"
#include "runtime/state.h"

namespace dlgraft::loader {
namespace {

// Of all that a load takes from a DLL's pages, and could be refused for. It is the same wherever the DLL lies.
uint64_t digest_of_tables(const link::DllImage& dll) {
  Digest digest;
  for (const pe::ImportedDll& imported : dll.imports) {
    digest.add(imported.name).add(imported.imports.size());
    for (const auto& [symbol, slot] : imported.imports) digest.add(symbol.name).add(symbol.ordinal).add(slot.value);
  }
  if (const auto& tls = dll.tls) {
    digest.add(tls->data.value).add(tls->data_size).add(tls->zero_fill).add(tls->alignment).add(tls->index.value);
    for (const LinkAddress callback : tls->callbacks) digest.add(callback.value);
  }
  return digest.add(dll.security_cookie.value).add(dll.exports.dll_name()).value();
}

// Relocated pages are a DLL that was linked to lie where they do.
pe::Headers rebased(pe::Headers headers, Address base) {
  headers.image_base = base.value;
  return headers;
}

// A later load must find in the stored pages all that this one found in the file, and all that it wrote.
Result<void> check_can_be_stored(const MappedImage& image, const StoredPages& pages, uint64_t tables_digest) {
  bool holds_all = true;
  DLGRAFT_TRY(pe::for_each_relocation(image.image, [&](const pe::Relocation& relocation) {
    holds_all = holds_all && pages.holds(relocation.place, relocation.width());
  }));
  if (!holds_all) return fail(DLGRAFT_ERROR_UNSUPPORTED, "the DLL has base relocations in its uninitialised data");
  link::DllImage stored(rebased(image.headers(), address_of(image.base())), image.base());
  if (stored.read_directories() && stored.read_exports_and_imports() && digest_of_tables(stored) == tables_digest) {
    return {};
  }
  return fail(DLGRAFT_ERROR_UNSUPPORTED, "the DLL's base relocations change what its own tables say");
}

Result<prepared::ImageFile> open_image(const char* path, uint64_t key, const link::FileStamp& dll,
                                       const StoredPages& pages) {
  DLGRAFT_TRY_ASSIGN(prepared::ImageFile image, prepared::ImageFile::open(path));
  const prepared::Member& member = *image.members().front().member;
  if (image.header().key != key) return bad_image("it was made for another load");
  if (member.file != dll || member.pages_size != pages.size()) return bad_image("the DLL has changed");
  return image;
}

Result<std::unique_ptr<MappedImage>> read_stored(os::Mapping mapping, const pe::Headers& headers, size_t lead_in,
                                                 const prepared::ImageFile& file) {
  const prepared::Member& member = *file.members().front().member;
  const Address base = Address(member.address) + lead_in;
  if (!headers.is_relocatable && base.value != headers.image_base) return bad_image("its address is not the DLL's");
  auto image =
      MappedImage::of_prepared(std::move(mapping), lead_in, rebased(headers, base), member.reads_shared_clocks != 0);
  if (image && digest_of_tables(**image) == file.header().scope_digest) return image;
  return bad_image("its pages are damaged");
}

void trace_refusal(std::string_view path, const Error& reason) {
  trace(Topic::libs, "libs: ", Untrusted{path}, " is not used: ", reason.message);
}

}  // namespace

bool DllImageCache::may_use_image_of(const link::Source& source) {
  if (transaction_.cache_use() == CacheUse::none || transaction_.request().only_if_loaded) return false;
  if (!prepared::can_have_image(source)) return false;
  if (!may_use_folder_) may_use_folder_ = prepared::may_use_folder(transaction_.policy().cache_dir);
  return *may_use_folder_;
}

DllImageCache::Entry DllImageCache::entry_for(const link::Source& source) const {
  arena::String dll_path = os::absolute_path(source.name());
  Digest key;
  key.add(DLGRAFT_VERSION_STRING).add(dll_path).add(source.start_in_file().value);
  key.add(arch::native().pe_machine).add(os::page_size());
  arena::String path = prepared::image_path(transaction_.policy().cache_dir, dll_path, key.value());
  return {*source.stamp(), std::move(dll_path), key.value(), std::move(path)};
}

Result<std::unique_ptr<MappedImage>> DllImageCache::map(const link::Source& source) {
  DLGRAFT_TRY_ASSIGN(pe::Headers headers, MappedImage::read_headers(source));
  if (transaction_.policy().uses_memfd) runtime::state.thunks.allow_memfd();
  if (!may_use_image_of(source)) return MappedImage::copy(source, std::move(headers));

  Entry entry = entry_for(source);
  const size_t lead_in = lead_in_for(headers, os::page_size());
  const StoredPages pages(headers, lead_in);
  const auto file = open_image(entry.path.c_str(), entry.key, entry.dll, pages);
  if (!file) {
    trace_refusal(entry.path, file.error());
    return record(source, std::move(headers), std::move(entry));
  }
  const prepared::Member& member = *file->members().front().member;
  auto mapping = pages.map(file->file(), FileOffset(member.pages_offset), Address(member.address));
  if (mapping && !headers.is_relocatable && address_of(mapping->data()) != Address(member.address)) {
    mapping = fail(DLGRAFT_ERROR_UNSUPPORTED, "its address is taken");
  }
  // The kernel would not notice, as the code is then mapped from the memfd.
  if (transaction_.policy().uses_memfd && file->file().is_on_noexec_mount()) mapping = os::noexec_mount_error();
  // The image is sound, and will serve the next process.
  if (!mapping) {
    trace_refusal(entry.path, mapping.error());
    return MappedImage::copy(source, std::move(headers));
  }
  auto image = read_stored(std::move(*mapping), headers, lead_in, *file);
  if (!image) {
    trace_refusal(entry.path, image.error());
    return record(source, std::move(headers), std::move(entry));
  }
  trace(Topic::libs, "libs: ", Untrusted{source.name()}, " has its pages from ", Untrusted{entry.path});
  return image;
}

Result<std::unique_ptr<MappedImage>> DllImageCache::record(const link::Source& source, pe::Headers headers,
                                                           Entry entry) {
  if (const auto settled = prepared::check_stamp_is_settled(entry.dll); !settled) {
    trace(Topic::libs, "libs: ", Untrusted{entry.path}, " is not written: the DLL ", settled.error().message);
    return MappedImage::copy(source, std::move(headers));
  }
  prepared::outwait_clock_tick(entry.dll);
  // Other instances of the DLL may lie at the first few.
  constexpr uint64_t most_draws = 16;
  const size_t lead_in = lead_in_for(headers, os::page_size());
  Address address;
  for (uint64_t draw = 0; address == Address() && draw < most_draws; ++draw) {
    const Address free =
        draw == 0 && end_of_last_ != Address() ? end_of_last_ : prepared::random_address(entry.key, draw);
    const Address drawn = align_up(free, MappedImage::alignment_for(headers));
    if (library_at(drawn + lead_in) == nullptr) address = drawn;
  }
  DLGRAFT_TRY_ASSIGN(auto image, MappedImage::copy(source, std::move(headers), address));
  if (address_of(image->base()) == address + lead_in) end_of_last_ = address + lead_in + image->headers().image_size;
  recordings_.push_back({image.get(), std::move(entry), digest_of_tables(*image)});
  return image;
}

Result<void> DllImageCache::write(const Recording& recording) const {
  const MappedImage& image = *recording.image;
  const StoredPages pages(image.headers(), image.lead_in());
  DLGRAFT_TRY(check_can_be_stored(image, pages, recording.tables_digest));
  const std::byte* const first_page = image.base() - image.lead_in();

  prepared::ImageContents contents(1);
  contents.header.key = recording.entry.key;
  contents.header.scope_digest = recording.tables_digest;
  contents.has_code = true;
  prepared::Member& member = contents.members.emplace_back();
  member.file = recording.entry.dll;
  member.address = address_of(first_page).value;
  member.pages_size = pages.size();
  member.reads_shared_clocks = image.reads_shared_clocks();
  member.path = contents.append<char>(recording.entry.dll_path);
  for (const StoredPages::Run& run : pages.runs()) contents.pages.emplace_back(first_page + run.offset, run.size);
  return prepared::write_image(std::string(recording.entry.path), contents, transaction_.policy().cache_limit);
}

void DllImageCache::store(const MappedImage& image) noexcept try {
  const auto recording = std::ranges::find(recordings_, &image, &Recording::image);
  if (recording == recordings_.end()) return;
  const auto written = write(*recording);
  trace(Topic::libs, "libs: ", Untrusted{recording->entry.path},
        written ? " is written" : " is not written: ", written ? std::string_view() : written.error().message);
} catch (const std::bad_alloc&) {
  return;
}

}  // namespace dlgraft::loader
