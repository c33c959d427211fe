// The targets that load a library, with none of its code run. `check` must agree with each plain load.
#include <dlgraft/cache.h>
#include <dlgraft/dlgraft.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "faults/verdicts.h"
#include "fuzz/targets.h"
#include "loader/prepared/format.h"
#include "objects/link.h"
#include "pe/headers.h"
#include "platform/platform.h"

namespace dlgraft::fuzz {
namespace {

namespace prepared = loader::prepared;

// The same wherever the tree lies, so that the prepared image is too.
constexpr const char* prepared_library = "/proc/self/cwd/dependencies/native/libplugin.so";
constexpr const char* dependency_folder = "/proc/self/cwd/dependencies/native";
constexpr const char* cache_folder = "cache";

class Options {
 public:
  Options() {
    dlgraft_options_set_namespace(options_, space_);
    dlgraft_options_set_run_code(options_, false);
    dlgraft_options_set_bridge(options_, true);
    dlgraft_options_add_search_path(options_, dependency_folder);
  }
  Options(const Options&) = delete;
  ~Options() {
    dlgraft_options_free(options_);
    dlgraft_namespace_free(space_);
  }

  operator dlgraft_options*() const { return options_; }

 private:
  dlgraft_options* options_ = dlgraft_options_new();
  dlgraft_namespace* space_ = dlgraft_namespace_new();
};

bool look_up_and_free(dlgraft_library* library, size_t most_exports = most_items) {
  if (library == nullptr) return false;
  struct Walk {
    dlgraft_library* library;
    size_t exports_left;
  } walk{library, most_exports};
  const auto look_up = [](const dlgraft_export* symbol, void* context) {
    Walk& state = *static_cast<Walk*>(context);
    if (symbol->name != nullptr) {
      dlgraft_get_symbol(state.library, symbol->name, nullptr);
      if (symbol->version != nullptr)
        dlgraft_get_versioned_symbol(state.library, symbol->name, symbol->version, nullptr);
    }
    return --state.exports_left != 0;
  };
  dlgraft_list_exports(library, look_up, &walk);
  dlgraft_get_symbol(library, "no_such_symbol", nullptr);
  touch(dlgraft_library_name(library));
  dlgraft_list_segments(
      library, [](const dlgraft_segment*, void*) { return true; }, nullptr);
  dlgraft_list_dependencies(
      library, [](dlgraft_library*, void*) { return true; }, nullptr);
  dlgraft_free_library(library);
  return true;
}

void require_one_verdict(const os::File& file) {
  // A load binds to this process's libc, so the check must read the same.
  may_open_c_runtime = true;
  const auto verdicts = test::compare_verdicts(concat("/proc/self/fd/", file.descriptor()), {dependency_folder});
  may_open_c_runtime = false;
  if (verdicts.disagreement.empty()) return;
  std::fprintf(stderr, "%s\n", verdicts.disagreement.c_str());
  std::abort();
}

void list_cache(bool (*visit)(const dlgraft_prepared_image*, void*), void* context) {
  dlgraft_cache_list(cache_folder, true, visit, context, nullptr);
}

// The image that the loader itself writes for `prepared_library`.
struct SoundImage {
  SoundImage() {
    dlgraft_cache_clear(cache_folder, nullptr);
    const Options options;
    dlgraft_options_set_cache_dir(options, cache_folder);
    look_up_and_free(dlgraft_load_library(prepared_library, options, nullptr));
    const auto keep_path = [](const dlgraft_prepared_image* image, void* context) {
      *static_cast<std::string*>(context) = image->path;
      return false;
    };
    list_cache(keep_path, &path);
    file = os::File::adopt(open(path.c_str(), O_RDWR | O_CLOEXEC));
    const auto contents = file.read_rest(prepared::max_metadata_size);
    if (!contents) std::abort();
    bytes = *contents;
    std::memcpy(&header, bytes.data(), sizeof header);
  }

  // An input has the fields that differ from run to run as their difference from this image's. This converts either
  // way.
  void toggle_varying_fields(std::string& metadata) const {
    const auto toggle = [&](size_t start, size_t end) {
      for (size_t at = start; at < std::min(end, metadata.size()); ++at) metadata[at] ^= bytes[at];
    };
    toggle(offsetof(prepared::Header, metadata_checksum), offsetof(prepared::Header, file_size));
    toggle(offsetof(prepared::Header, modified_seconds), offsetof(prepared::Header, page_size));
    for (size_t index = 0; index < header.member_count; ++index) {
      const size_t start = sizeof header + index * sizeof(prepared::Member);
      toggle(start, start + offsetof(prepared::Member, pages_offset));
    }
  }

  std::string path;
  os::File file;
  std::string bytes;
  prepared::Header header{};
};

const SoundImage& sound_image() {
  static const SoundImage image;
  return image;
}

// A library that is too large to be an input. Its tables are uniform, so an input holds only the two ends of each.
struct LargeLibrary {
  LargeLibrary() {
    const auto file = os::File::open("dependencies/native/liblarge.so");
    const auto contents = file ? file->read_rest(1 << 24) : file.error();
    if (!contents) std::abort();
    bytes = *contents;
    const auto header = *Bytes(bytes).read<Elf64_Ehdr>(0);
    windows.push_back({0, header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr)});
    for (size_t index = 0; index < header.e_shnum; ++index) {
      const auto section = *Bytes(bytes).read<Elf64_Shdr>(header.e_shoff + index * sizeof(Elf64_Shdr));
      if ((section.sh_flags & SHF_ALLOC) == 0 || section.sh_type == SHT_PROGBITS || section.sh_type == SHT_NOBITS)
        continue;
      // In whole words, so that the fields stay aligned in the input.
      const size_t start = align_down(section.sh_offset, 8), end = align_up(section.sh_offset + section.sh_size, 8);
      const size_t head = section.sh_type == SHT_DYNAMIC ? end - start : std::min<size_t>(end - start, 192);
      const size_t tail = std::min<size_t>(end - start - head, 96);
      windows.insert(windows.end(), {{start, head}, {end - tail, tail}});
    }
  }

  struct Window {
    size_t start;
    size_t size;
  };
  std::string bytes;
  std::vector<Window> windows;
};

const LargeLibrary& large_library() {
  static const LargeLibrary library;
  return library;
}

}  // namespace

bool load(Bytes input) {
  const Options options;
  // Most damaged names would otherwise end the load at the first import.
  const auto resolve = [](const char* name, const char*, const char*, void* any) {
    return *name % 2 != 0 ? any : nullptr;
  };
  static char anything;
  dlgraft_options_set_resolver(options, resolve, &anything);
  // For a DLL, this reads its symbols and all its unwind tables.
  dlgraft_options_set_debuggable(options, pe::looks_like_pe(input));
  const bool from_memory = look_up_and_free(dlgraft_load_memory(input.data(), input.size(), "input", options, nullptr));
  const os::File file = file_with(input);
  require_one_verdict(file);
  return look_up_and_free(dlgraft_load_fd(file.descriptor(), 0, 0, "input", options, nullptr)) && from_memory;
}

// An object file or an archive. One for the other CPU is only linked.
bool load_objects(Bytes input) {
  const Options options;
  // The program and the stack lie so far apart that code which reaches both needs detours.
  const auto resolve = [](const char* name, const char*, const char*, void* on_the_stack) {
    static char in_the_program;
    return *name < 'n' ? on_the_stack : &in_the_program;
  };
  dlgraft_options_set_resolver(options, resolve, __builtin_frame_address(0));
  for (const char* library : {"libm.so.6", "libstdc++.so.6"}) dlgraft_options_provide_library(options, library);
  dlgraft_options_set_debuggable(options, true);
  dlgraft_error* error = nullptr;
  const bool has_loaded = look_up_and_free(dlgraft_load_memory(input.data(), input.size(), "input", options, &error));
  const bool is_foreign = dlgraft_error_code(error) == DLGRAFT_ERROR_WRONG_ARCHITECTURE;
  dlgraft_error_free(error);
  require_one_verdict(file_with(input));
  if (!is_foreign) return has_loaded;
  const auto link = objects::read(link::Source::from_memory(input, "input"), nullptr);
  return link && objects::make_image(**link, {.system = &platform::native_profile(), .is_for_debugger = true});
}

// The first load writes a prepared image, and the second must succeed with it or without it.
bool load_with_cache(Bytes input) {
  constexpr const char* folder = "own-cache";
  dlgraft_cache_clear(folder, nullptr);
  const os::File file = file_with(input);
  require_one_verdict(file);
  const auto load_file = [&](dlgraft_error** error) {
    const Options options;
    dlgraft_options_set_cache_dir(options, folder);
    return dlgraft_load_fd(file.descriptor(), 0, 0, "input", options, error);
  };
  if (!look_up_and_free(load_file(nullptr), 1)) return false;
  dlgraft_error* error = nullptr;
  dlgraft_library* const again = load_file(&error);
  if (again == nullptr) {
    std::fprintf(stderr, "the second load failed: %s\n", dlgraft_error_message(error));
    std::abort();
  }
  const bool is_prepared = dlgraft_library_origin(again) == DLGRAFT_ORIGIN_PREPARED;
  return look_up_and_free(again) && is_prepared;
}

std::string large_seed() {
  std::string seed;
  for (const auto [start, size] : large_library().windows) seed.append(large_library().bytes, start, size);
  return seed;
}

bool load_large(Bytes input) {
  constexpr size_t many_exports = 1200;
  std::string image = large_library().bytes;
  for (const auto [start, size] : large_library().windows) {
    input.as_text().copy(&image[start], size);
    input = input.from(size);
  }
  const bool from_memory =
      look_up_and_free(dlgraft_load_memory(image.data(), image.size(), "input", Options(), nullptr), many_exports);
  return load_with_cache(Bytes(image)) && from_memory;
}

std::string prepared_seed() {
  std::string metadata = sound_image().bytes.substr(0, sound_image().header.metadata_size);
  sound_image().toggle_varying_fields(metadata);
  return metadata;
}

// The input replaces the start of a sound image. The checksum is put right, or nothing would get past it.
bool load_prepared(Bytes input) {
  const SoundImage& sound = sound_image();
  std::string image(input.as_text().substr(0, sound.bytes.size()));
  sound.toggle_varying_fields(image);
  image += std::string_view(sound.bytes).substr(image.size());
  const uint32_t metadata_size = Bytes(image).read<prepared::Header>(0)->metadata_size;
  const uint64_t checksum = prepared::metadata_checksum(Bytes(std::string_view(image).substr(0, metadata_size)));
  std::memcpy(&image[offsetof(prepared::Header, metadata_checksum)], &checksum, sizeof checksum);
  const timespec times[] = {{0, UTIME_OMIT}, {sound.header.modified_seconds, 0}};
  const int descriptor = sound.file.descriptor();
  if (pwrite(descriptor, image.data(), image.size(), 0) < 0 || futimens(descriptor, times) != 0) std::abort();

  list_cache([](const dlgraft_prepared_image*, void*) { return true; }, nullptr);
  const Options options;
  dlgraft_options_set_cache_dir(options, cache_folder);
  dlgraft_options_set_cache_limit(options, 1);  // so that the image is not replaced
  dlgraft_library* library = dlgraft_load_library(prepared_library, options, nullptr);
  const bool is_used = library != nullptr && dlgraft_library_origin(library) == DLGRAFT_ORIGIN_PREPARED;
  return look_up_and_free(library) && is_used;
}

}  // namespace dlgraft::fuzz
