#include <cstdio>
#include <dlgraft/dlgraft.hpp>

int main() try {
  const auto zlib = dlgraft::Library::load("libz.so.1").value();
  const auto crc32 = zlib.symbol<unsigned long(unsigned long, const char*, unsigned)>("crc32").value();
  std::printf("%lu\n", crc32(0UL, "hello", 5U));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
