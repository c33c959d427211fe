// A layout refers to its program headers in place, unless the loadable ones are not in a row.
#include "elf/layout.h"

#include <cstring>
#include <random>

#include "support/expect.h"

namespace dlgraft::test {
namespace {

using Headers = arena::Vector<elf::ProgramHeader>;

elf::ProgramHeader header_of(uint32_t type, uint64_t address, uint64_t size) {
  elf::ProgramHeader header{};
  header.p_type = type;
  header.p_vaddr = address;
  header.p_memsz = size;
  return header;
}

constexpr uint32_t header_types[] = {elf::pt_load,   elf::pt_load,      elf::pt_dynamic,   elf::pt_tls,
                                     elf::pt_interp, elf::pt_gnu_relro, elf::pt_gnu_stack, elf::pt_gnu_eh_frame};

void expect_layout_of(const Headers& headers, const elf::Layout& layout) {
  ASSERT_EQ(layout.headers().size(), headers.size());
  EXPECT_EQ(std::memcmp(layout.headers().data(), headers.data(), layout.headers().size_bytes()), 0);
  std::vector<uint64_t> wanted;
  std::vector<uint64_t> found;
  for (const elf::ProgramHeader& header : headers) {
    if (header.p_type == elf::pt_load && header.p_memsz != 0) wanted.push_back(header.p_vaddr);
  }
  for (const elf::Segment& segment : layout.segments()) found.push_back(segment.address.value);
  EXPECT_EQ(found, wanted);
  for (const uint32_t type : std::span(header_types).subspan(2)) {
    const auto last = std::ranges::find(headers.rbegin(), headers.rend(), type, &elf::ProgramHeader::p_type);
    EXPECT_EQ(layout.find_or_empty(type).address.value, last != headers.rend() ? last->p_vaddr : 0) << type;
  }
}

TEST(Layout, TakesHeadersInAnyOrderWithEmptySegmentsBetween) {
  std::mt19937 random(4);
  for (int round = 0; round < 500; ++round) {
    Headers headers(1 + random() % 30);
    const size_t surely_loadable = random() % headers.size();
    for (size_t index = 0; index < headers.size(); ++index) {
      const uint64_t address = 0x1000 * (index + 1);
      headers[index] = index == surely_loadable ? header_of(elf::pt_load, address, 8)
                                                : header_of(header_types[random() % 8], address, random() % 3 * 8);
    }
    const auto of_file = elf::Layout::parse(arch::x86_64, headers, 0);
    const auto running = elf::Layout::parse_running(arch::x86_64, headers);
    ASSERT_TRUE(of_file && running) << round;
    expect_layout_of(headers, *of_file);
    expect_layout_of(headers, *running);

    // As when the host closes the module.
    Headers passing = headers;
    auto kept = elf::Layout::parse_running(arch::x86_64, passing);
    kept->copy_headers();
    std::ranges::fill(passing, elf::ProgramHeader{});
    expect_layout_of(headers, *kept);
  }
}

TEST(Layout, RefusesAnOverlapAcrossOtherHeaders) {
  const auto layout = elf::Layout::parse(arch::x86_64,
                                         {header_of(elf::pt_load, 0, 0x2000), header_of(elf::pt_tls, 0, 8),
                                          header_of(elf::pt_load, 0, 0), header_of(elf::pt_load, 0x1000, 8)},
                                         0);
  ASSERT_FALSE(layout);
  EXPECT_CONTAINS(layout.error().message, "overlaps");
}

}  // namespace
}  // namespace dlgraft::test
