// The `ar` format, with the long names of GNU and of BSD.
#include <charconv>

#include "objects/steps.h"

namespace dlgraft::objects {
namespace {

// All of it is text, padded with spaces.
struct MemberHeader {
  char name[16];
  char time_owner_and_mode[32];
  char size[10];
  char end[2];
};

std::string_view without_padding(std::string_view text, char padding = ' ') {
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

std::optional<uint64_t> decimal(std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// Takes a name of BSD's off the front of `bytes`. Nothing if the name is damaged.
std::optional<std::string_view> full_name(std::string_view name, std::string_view long_names, Bytes& bytes) {
  constexpr size_t longest_name = 4096;
  if (name.starts_with("#1/")) {
    const auto text = bytes.slice(0, decimal(name.substr(3)).value_or(UINT64_MAX));
    if (!text) return std::nullopt;
    bytes = bytes.from(text->size());
    return without_padding(text->as_text(), '\0');
  }
  if (name.starts_with('/')) {
    const uint64_t offset = decimal(name.substr(1)).value_or(UINT64_MAX);
    if (offset >= long_names.size()) return std::nullopt;
    name = long_names.substr(offset, longest_name);
    name = name.substr(0, name.find_first_of(std::string_view("\n\0", 2)));
  }
  return without_padding(name, '/');
}

}  // namespace

Result<void> for_each_member(Bytes archive, FunctionRef<Result<void>(std::string_view name, Bytes bytes)> visit) {
  constexpr std::string_view magic = "!<arch>\n";
  if (!archive.as_text().starts_with(magic)) {
    return fail(
        DLGRAFT_ERROR_UNSUPPORTED,
        "it is a thin static archive, which holds only the names of its members; make it without ar's T option");
  }
  std::string_view long_names;
  for (uint64_t at = magic.size(); at < archive.size();) {
    const auto damaged = [&] { return bad_image("the static archive is cut short or damaged at offset ", Hex{at}); };
    const auto header = archive.read<MemberHeader>(at);
    if (!header || std::string_view(header->end, sizeof header->end) != "`\n") return damaged();
    const auto size = decimal(without_padding({header->size, sizeof header->size}));
    auto bytes = size ? archive.slice(at + sizeof *header, *size) : std::nullopt;
    if (!bytes) return damaged();

    const std::string_view stated = without_padding(archive.as_text().substr(at, sizeof header->name));
    if (stated == "//") {
      long_names = bytes->as_text();
    } else if (stated != "/" && stated != "/SYM64/") {
      const auto name = full_name(stated, long_names, *bytes);
      if (!name) return damaged();
      // BSD's index of symbols, and GNU's list of dependencies.
      if (!name->starts_with("__.SYMDEF") && *name != "__.LIBDEP") DLGRAFT_TRY(visit(*name, *bytes));
    }
    at = align_up(at + sizeof *header + *size, 2);
  }
  return {};
}

}  // namespace dlgraft::objects
