#include "cli/cache.h"

#include <dlgraft/cache.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/loading.h"
#include "cli/output.h"

namespace dlgraft::cli {
namespace {

struct Image {
  std::string path;
  std::string library;
  std::string problem;
  dlgraft_prepared_image facts;

  std::string_view state() const {
    constexpr std::string_view names[] = {"usable", "stale", "damaged", "other_version", "untrusted", "unfinished"};
    return names[facts.state];
  }
};

Result<std::vector<Image>> images_in(const std::string& folder, bool verifies) {
  std::vector<Image> images;
  const auto add = [](const dlgraft_prepared_image* image, void* context) {
    static_cast<std::vector<Image>*>(context)->push_back({image->path, image->library, image->problem, *image});
    return true;
  };
  dlgraft_error* error = nullptr;
  if (dlgraft_cache_list(folder.c_str(), verifies, add, &images, &error) != DLGRAFT_OK) return take(error);
  return images;
}

uint64_t total_size(std::span<const Image> images) {
  uint64_t size = 0;
  for (const Image& image : images) size += image.facts.size;
  return size;
}

void write_images(JsonWriter& json, const std::string& folder, std::span<const Image> images) {
  json.field("folder", folder);
  json.field("size", total_size(images));
  json.array("images", [&] {
    for (const Image& image : images) {
      json.object([&] {
        json.field("path", image.path);
        json.field("library", unless_empty(image.library));
        json.field("library_count", image.facts.library_count);
        json.field("size", image.facts.size);
        json.field("address", Hex{image.facts.address});
        json.field("state", image.state());
        json.field("problem", unless_empty(image.problem));
      });
    }
  });
}

void print_text(const std::string& folder, std::span<const Image> images) {
  Table table({{"Image"}, {"Size", Table::Align::right}, {"Libraries", Table::Align::right}, {"For"}, {"State"}});
  for (const Image& image : images) {
    table.add({printable(file_name_of(image.path)), size_text(image.facts.size), concat(image.facts.library_count),
               printable(image.library),
               image.problem.empty() ? styled(image.state(), Style::green)
                                     : concat(styled(image.state(), Style::yellow), ": ", image.problem)});
  }
  if (!images.empty()) table.print();
  print(counted(images.size(), "image"), ", ", size_text(total_size(images)), " in ", Untrusted{folder}, "\n");
}

Result<int> clear(const std::string& folder, bool as_json) {
  DLGRAFT_TRY_ASSIGN(const std::vector<Image> images, images_in(folder, false));
  dlgraft_error* error = nullptr;
  if (dlgraft_cache_clear(folder.c_str(), &error) != DLGRAFT_OK) return take(error);
  as_json ? print_report(true, [&](JsonWriter& json) { write_images(json, folder, images); })
          : print("Removed ", counted(images.size(), "image"), ", ", size_text(total_size(images)), "\n");
  return exit_success;
}

Result<int> run_cache(const Arguments& arguments) {
  if (arguments.has("DIR") == arguments.has("--cache"))
    return bad_usage("name the folder once, as DIR or with --cache");
  const std::string folder = arguments.value(arguments.has("DIR") ? "DIR" : "--cache");
  const std::string action = arguments.value("ACTION");
  if (action == "clear") return clear(folder, arguments.has("--json"));
  const bool verifies = action == "verify";
  DLGRAFT_TRY_ASSIGN(const std::vector<Image> images, images_in(folder, verifies));
  const bool is_ok = !verifies || std::ranges::all_of(images, [](const Image& image) { return image.problem.empty(); });
  arguments.has("--json") ? print_report(is_ok, [&](JsonWriter& json) { write_images(json, folder, images); })
                          : print_text(folder, images);
  return is_ok ? exit_success : exit_failure;
}

}  // namespace

Result<void> print_cache(const std::string& folder, bool as_json, const std::optional<Error>& failure) {
  DLGRAFT_TRY_ASSIGN(const std::vector<Image> images, images_in(folder, false));
  const auto fields = [&](JsonWriter& json) { write_images(json, folder, images); };
  if (!as_json) {
    print_text(folder, images);
  } else {
    failure ? print_failed_report(*failure, fields) : print_report(true, fields);
  }
  return {};
}

Command cache_command() {
  return {.name = "cache",
          .summary = "List, verify or clear a folder of prepared images",
          .description =
              "`list` shows each image and whether it can still be used. `verify` also checks every page, and its exit "
              "status is 1 if an image is unusable. `clear` removes the images, and leaves other files alone.",
          .parameters = with_options(
              option::cache | option::json,
              {{.name = "ACTION", .help = "What to do", .occurs = Occurs::once, .choices = {"list", "verify", "clear"}},
               {.name = "DIR", .help = "The folder, unless --cache gives it", .completes = Completes::folder}}),
          .examples = {{"dlgraft cache list ~/.cache/dlgraft", "Show the prepared images in a folder"}},
          .run = run_cache};
}

}  // namespace dlgraft::cli
