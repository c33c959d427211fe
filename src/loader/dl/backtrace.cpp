// backtrace_symbols and backtrace_symbols_fd, in glibc's two formats.
#include <cstdlib>

#include "loader/dl/dl.h"
#include "os/file.h"

namespace dlgraft::loader::dl {
namespace {

// "file(symbol+0x12) [0x7f1234]". Without a symbol the offset counts from the bias, so that addr2line takes it.
void append_frame(arena::String& text, void* frame, bool is_for_descriptor) {
  elf::AddressInfo found{};
  elf::LinkMap* map = nullptr;
  if (address_extra(frame, &found, reinterpret_cast<void**>(&map), elf::rtld_dl_linkmap) != 0) {
    const Address base = found.dli_sname != nullptr ? address_of(found.dli_saddr) : Address(map->l_addr);
    append(text, Untrusted{found.dli_fname});
    if (base != Address()) {
      append(text, "(", Untrusted{found.dli_sname != nullptr ? found.dli_sname : ""}, "+");
      // The one format has printf's %#x, which gives zero no prefix.
      address_of(frame) == base && !is_for_descriptor ? append(text, "0)")
                                                      : append(text, Hex{address_of(frame) - base}, ")");
    } else if (!is_for_descriptor) {
      text += "()";
    }
    if (!is_for_descriptor) text += ' ';
  }
  frame == nullptr && !is_for_descriptor ? append(text, "[(nil)]")
                                         : append(text, "[", Hex{address_of(frame).value}, "]");
}

std::span<void* const> frames_of(void* const* frames, int count) {
  return {frames, static_cast<size_t>(std::max(count, 0))};
}

}  // namespace

char** backtrace_symbols(void* const* frames, int count) try {
  const std::span all = frames_of(frames, count);
  arena::String text;
  for (void* frame : all) {
    append_frame(text, frame, false);
    text += '\0';
  }
  auto* const lines = static_cast<char**>(std::malloc(all.size_bytes() + text.size() + 1));
  if (lines == nullptr) return nullptr;
  char* line = reinterpret_cast<char*>(lines + all.size());
  text.copy(line, text.size());
  for (size_t index = 0; index < all.size(); ++index, line += std::strlen(line) + 1) lines[index] = line;
  return lines;
} catch (const std::bad_alloc&) {
  return nullptr;
}

void backtrace_symbols_fd(void* const* frames, int count, int descriptor) try {
  for (void* frame : frames_of(frames, count)) {
    arena::String line;
    append_frame(line, frame, true);
    os::File::borrow(descriptor).try_to_write(std::as_bytes(std::span(line += '\n')));
  }
} catch (const std::bad_alloc&) {
  return;
}

}  // namespace dlgraft::loader::dl
