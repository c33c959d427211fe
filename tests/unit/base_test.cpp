#include <gtest/gtest.h>

#include "base/bytes.h"
#include "base/text.h"

namespace dlgraft {
namespace {

TEST(Text, PrintableEscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable("\xff\xe2\x82"), "\\xff\\xe2\\x82");
  EXPECT_EQ(printable("größe €"), "größe €");
}

TEST(Text, ConcatPrintsEachKindOfPiece) {
  EXPECT_EQ(concat("n=", -3, " ", uint64_t{1} << 63, " ", Hex{255}, Untrusted{"\t"}),
            "n=-3 9223372036854775808 0xff\\x09");
}

TEST(Bytes, RefusesRangesThatOverflow) {
  const Bytes bytes(std::string_view("abc\0def", 7));
  EXPECT_FALSE(bytes.slice(2, UINT64_MAX));
  EXPECT_FALSE(bytes.read<uint32_t>(4));
  EXPECT_FALSE(bytes.array<uint16_t>(0, uint64_t{1} << 63));
  EXPECT_EQ(bytes.c_string(1), "bc");
  EXPECT_FALSE(bytes.c_string(4));
}

}  // namespace
}  // namespace dlgraft
