// The parser of an image's dynamic section, which turns its tags into checked views.
#include <algorithm>
#include <array>

#include "elf/image.h"
#include "elf/limits.h"

namespace dlgraft::elf {
namespace {

// The values of the tags that occur once: the standard ones by number, and GNU's after them. All other tags
// share the last slot.
class Tags {
 public:
  // Returns how many entries come before DT_NULL. It adds those that name a library to `dependency_count`.
  size_t read(std::span<const DynamicEntry> entries, size_t& dependency_count) {
    uint64_t present = 0;
    size_t dependencies = 0;
    size_t count = 0;
    for (const DynamicEntry& entry : entries) {
      const int64_t tag = entry.d_tag;
      if (tag == dt_null) break;
      size_t slot = static_cast<size_t>(tag);
      if (slot >= standard_count) {
        slot = slot_of(tag);
        dependencies += tag == dt_filter || tag == dt_auxiliary;
      }
      dependencies += tag == dt_needed;
      values_[slot] = entry.d_val;
      present |= uint64_t{1} << slot;
      ++count;
    }
    present_ = present;
    dependency_count += dependencies;
    return count;
  }
  [[gnu::always_inline]] bool has(int64_t tag) const { return (present_ >> slot_of(tag) & 1) != 0; }
  [[gnu::always_inline]] uint64_t operator[](int64_t tag) const { return values_[slot_of(tag)]; }

 private:
  static constexpr size_t standard_count = dt_relrent + 1;
  // The range of version tags also has DT_RELACOUNT and DT_FLAGS_1.
  static constexpr size_t version_count = dt_verneednum - dt_versym + 1;
  static constexpr size_t further_count = version_count + 4;

  [[gnu::always_inline]] static constexpr size_t slot_of(int64_t tag) {
    if (static_cast<uint64_t>(tag) < standard_count) return static_cast<size_t>(tag);
    if (tag >= dt_versym && tag <= dt_verneednum) return standard_count + static_cast<size_t>(tag - dt_versym);
    constexpr size_t next = standard_count + version_count;
    return tag == dt_gnu_hash ? next : tag == dt_android_rela ? next + 1 : tag == dt_android_relr ? next + 2 : next + 3;
  }

  std::array<uint64_t, standard_count + further_count> values_{};
  uint64_t present_ = 0;
};

Tags tags_of(const Dynamic& dynamic) {
  Tags tags;
  size_t dependency_count = 0;
  tags.read(dynamic.entries, dependency_count);
  return tags;
}

}  // namespace

// Keeps the first fault and goes on with an empty table, so that the steps read as a list.
class Image::Parser {
 public:
  Parser(Image& image, std::optional<arch::Bias> running_bias, TableReader& reader)
      : image_(image),
        dynamic_(image.dynamic_),
        running_bias_(running_bias),
        start_(image.layout_.start()),
        running_start_((running_bias.value_or(arch::Bias()) + start_).value),
        running_size_(running_bias ? image.layout_.end() - start_ : 0),
        first_segment_(image.bytes_from(start_)),
        reader_(reader) {}

  Result<void> parse() {
    DLGRAFT_TRY(parse_tls());
    const Segment* const section = image_.layout_.find(pt_dynamic);
    if (!section && running_bias_) return {};
    if (!section || section->file_size == 0) {
      return bad_image("it has no dynamic section, as in a static program or a file of debug information")
          .phrased("object file has no dynamic section");
    }
    DLGRAFT_TRY(read_entries(image_.bytes_from(section->address).as_array<DynamicEntry>()));
    strings_ = sized_table<char>(dt_strtab, dt_strsz, "string table");
    DLGRAFT_TRY(read_names());
    if (!running_bias_) DLGRAFT_TRY(check_search_effort());
    read_flags();
    DLGRAFT_TRY(read_relocations());
    if (!running_bias_) dynamic_.init = init_fini(dt_init, dt_init_array, dt_init_arraysz, "initialiser");
    dynamic_.fini = init_fini(dt_fini, dt_fini_array, dt_fini_arraysz, "finaliser");
    const SymbolTableBytes tables = symbol_tables();
    if (!damaged_.empty()) return bad_image("its ", damaged_, " is damaged, or lies outside the image");
    DLGRAFT_TRY_ASSIGN(image_.symbols_, SymbolTable::parse(tables));
    return {};
  }

 private:
  Result<void> parse_tls() {
    const Segment* const tls = image_.layout_.find(pt_tls);
    if (!tls || tls->memory_size == 0) return {};
    if (tls->file_size > tls->memory_size || image_.bytes_from(tls->address).size() < tls->file_size) {
      return bad_image("its initial thread-local data lies outside the image");
    }
    if (tls->memory_size > max_tls_size || tls->alignment() > max_alignment) {
      return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it has ", tls->memory_size, " bytes of thread-local data, aligned to ",
                  tls->alignment(), "; the limit for each is ", max_tls_size);
    }
    image_.tls_ = tls;
    return {};
  }

  Result<void> read_entries(std::span<const DynamicEntry> entries) {
    const size_t count = tags_.read(entries, dependency_count_);
    if (dependency_count_ > max_dependencies) {
      return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it names more dependencies than the limit of ", max_dependencies);
    }
    if (count == entries.size()) return bad_image("its dynamic section has no end, or lies outside the image");
    dynamic_.entries = entries.first(count);
    return {};
  }

  static std::optional<DependencyKind> dependency_kind(int64_t tag) {
    if (tag == dt_needed) return DependencyKind::needed;
    if (tag == dt_filter) return DependencyKind::filtee;
    if (tag == dt_auxiliary) return DependencyKind::optional_filtee;
    return std::nullopt;
  }

  Result<void> read_names() {
    if (tags_.has(dt_soname)) dynamic_.soname = string(tags_[dt_soname]);
    if (tags_.has(dt_runpath)) dynamic_.runpath = string(tags_[dt_runpath]);
    if (tags_.has(dt_rpath) && !dynamic_.runpath) dynamic_.rpath = string(tags_[dt_rpath]);
    dynamic_.dependencies.reserve(dependency_count_);
    for (const DynamicEntry& entry : dynamic_.entries) {
      if (dynamic_.dependencies.size() == dependency_count_) break;
      const auto kind = dependency_kind(entry.d_tag);
      if (!kind) continue;
      if (dynamic_.dependencies.emplace_back(Dependency{string(entry.d_val), *kind}).name.size() >
          max_library_name_length) {
        return beyond_limit("the length of a dependency's name", max_library_name_length);
      }
    }
    return {};
  }

  // A search costs the product of these.
  Result<void> check_search_effort() const {
    const std::string_view path = dynamic_.runpath.value_or(dynamic_.rpath);
    if (path.size() > max_run_path_length) return beyond_limit("the length of its run path", max_run_path_length);
    if (std::ranges::count(path, ':') >= max_run_path_folders) {
      return beyond_limit("the number of folders on its run path", max_run_path_folders);
    }
    if (std::ranges::count(dynamic_.dependencies, DependencyKind::optional_filtee, &Dependency::kind) >
        max_optional_filtees) {
      return beyond_limit("the number of its auxiliary filtees", max_optional_filtees);
    }
    return {};
  }

  [[gnu::cold]] static Error beyond_limit(std::string_view what, uint32_t limit) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, what, " is beyond the limit of ", limit);
  }

  void read_flags() {
    dynamic_.flags = tags_[dt_flags];
    dynamic_.flags_1 = tags_[dt_flags_1];
    if (tags_.has(dt_textrel)) dynamic_.flags |= df_textrel;
    if (tags_.has(dt_symbolic)) dynamic_.flags |= df_symbolic;
    if (tags_.has(dt_bind_now) || (dynamic_.flags_1 & df_1_now) != 0) dynamic_.flags |= df_bind_now;
  }

  Result<void> read_relocations() {
    if (tags_[dt_relsz] != 0 || (tags_[dt_pltrelsz] != 0 && tags_[dt_pltrel] == dt_rel)) {
      return fail(DLGRAFT_ERROR_UNSUPPORTED, "it has REL relocations, where this CPU uses RELA; link without -z rel");
    }
    if (tags_.has(dt_android_rela) || tags_.has(dt_android_relr)) {
      return fail(DLGRAFT_ERROR_UNSUPPORTED, "its relocations are in Android's packed form");
    }
    expect_entry_size(dt_relaent, sizeof(Rela));
    expect_entry_size(dt_relrent, sizeof(uint64_t));
    expect_entry_size(dt_syment, sizeof(Symbol));
    dynamic_.packed_relocations = sized_table<uint64_t>(dt_relr, dt_relrsz, "RELR table");
    auto& general = dynamic_.relocations = sized_table<Rela>(dt_rela, dt_relasz, "relocation table");
    auto& plt = dynamic_.plt_relocations = sized_table<Rela>(dt_jmprel, dt_pltrelsz, "PLT relocation table");
    // Some linkers count the PLT's relocations in both tables.
    if (plt.size() <= general.size() && plt.data() == general.last(plt.size()).data()) {
      general = general.first(general.size() - plt.size());
    }
    dynamic_.relative_count = std::min<uint64_t>(tags_[dt_relacount], general.size());
    return {};
  }

  InitFini init_fini(int64_t function_tag, int64_t array_tag, int64_t size_tag, std::string_view what) {
    InitFini found{std::nullopt, sized_table<uint64_t>(array_tag, size_tag, what)};
    if (tags_[function_tag] != 0) {
      found.function = address(function_tag);
      if (!image_.layout_.is_code(*found.function)) note_damage(what);
    }
    return found;
  }

  SymbolTableBytes symbol_tables() {
    const Bytes gnu_hash = open_table(dt_gnu_hash, alignof(uint64_t), "GNU hash table");
    return {.symbols = open_table(dt_symtab, alignof(Symbol), "symbol table"),
            .strings = Bytes(strings_.data(), strings_.size()),
            .gnu_hash = gnu_hash,
            .gnu_hash_header = reader_.gnu_hash_header(gnu_hash).value_or(GnuHashHeader{}),
            .sysv_hash = tags_.has(dt_gnu_hash) ? Bytes() : open_table(dt_hash, alignof(uint32_t), "hash table"),
            .version_indexes = open_table(dt_versym, alignof(uint16_t), "symbol version table"),
            .version_definitions = open_table(dt_verdef, 1, "list of versions"),
            .version_needs = open_table(dt_verneed, 1, "list of needed versions")};
  }

  // The system loader adds the bias to some tags' values, and not to others.
  LinkAddress address(int64_t tag) const {
    const uint64_t stated = tags_[tag];
    return LinkAddress(stated - running_start_ < running_size_ ? stated - running_bias_->value : stated);
  }

  // Nearly every table lies in the first segment.
  Bytes bytes_at(int64_t tag) const {
    const LinkAddress place = address(tag);
    const Bytes bytes = first_segment_.from(place - start_);
    return bytes.empty() ? image_.bytes_from(place) : bytes;
  }

  Bytes open_table(int64_t tag, size_t alignment, std::string_view what) {
    if (!tags_.has(tag)) return {};
    const Bytes bytes = bytes_at(tag);
    if (bytes.empty() || address_of(bytes.data()).value % alignment != 0) note_damage(what);
    return bytes;
  }

  template <typename Entry>
  std::span<const Entry> sized_table(int64_t tag, int64_t size_tag, std::string_view what) {
    const uint64_t size = tags_[size_tag];
    if (!tags_.has(tag) || size == 0) return {};
    const auto entries = bytes_at(tag).array<Entry>(0, size / sizeof(Entry));
    if (!entries || size % sizeof(Entry) != 0) note_damage(what);
    return entries.value_or(std::span<const Entry>());
  }

  std::string_view string(uint64_t offset) {
    const auto text = reader_.string(Bytes(strings_.data(), strings_.size()), offset);
    if (!text) note_damage("string table");
    return text.value_or("");
  }

  void expect_entry_size(int64_t tag, size_t size) {
    if (tags_.has(tag) && tags_[tag] != size) note_damage("dynamic section");
  }

  void note_damage(std::string_view what) {
    if (damaged_.empty()) damaged_ = what;
  }

  Image& image_;
  Dynamic& dynamic_;
  std::optional<arch::Bias> running_bias_;
  LinkAddress start_;
  uint64_t running_start_;
  uint64_t running_size_;
  Bytes first_segment_;
  TableReader& reader_;
  Tags tags_;
  size_t dependency_count_ = 0;
  std::span<const char> strings_;
  std::string_view damaged_;
};

Result<void> Image::parse(Layout&& layout, std::byte* memory, TableReader&& reader) {
  layout_ = std::move(layout);
  memory_ = memory;
  return Parser(*this, std::nullopt, reader).parse();
}

Result<void> Image::parse_running(std::span<const ProgramHeader> headers, const arch::Architecture& architecture,
                                  arch::Bias bias) {
  DLGRAFT_TRY_ASSIGN(layout_, Layout::parse_running(architecture, headers));
  memory_ = pointer_to<std::byte>(bias + layout_.start());
  TableReader in_place;
  return Parser(*this, bias, in_place).parse();
}

arena::Vector<Bytes> Image::writable_tables() const {
  arena::Vector<Bytes> tables{
      Bytes(dynamic_.entries.data(), dynamic_.entries.size_bytes() + sizeof(DynamicEntry::d_tag))};
  const Tags tags = tags_of(dynamic_);
  for (const int64_t tag : {dt_symtab, dt_strtab, dt_gnu_hash, dt_hash, dt_versym, dt_verdef, dt_verneed}) {
    const LinkAddress start(tags[tag]);
    const Segment* segment = tags.has(tag) ? layout_.segment_holding(start, 1) : nullptr;
    if (segment != nullptr && segment->is_writable()) tables.push_back(bytes_from(start));
  }
  return tables;
}

}  // namespace dlgraft::elf
