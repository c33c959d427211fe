// Where the UCRT follows the C standard, glibc gives the right answer for any input.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdio>
#include <random>

#include "win32/crt/format.h"

namespace dlgraft::win32::crt {
namespace {

template <typename T>
std::string printed(const std::string& format, T value, Rounding rounding = Rounding::current_mode) {
  std::string text;
  const auto slot = std::bit_cast<uint64_t>(value);
  const auto write = [&](std::string_view piece) { return !text.append(piece).empty(); };
  const int length = print_formatted<char>(write, format.c_str(), VaList(&slot), {rounding}, current_locale());
  EXPECT_EQ(length, std::ssize(text));
  return text;
}

template <typename T>
std::string printed_by_host(const std::string& format, T value) {
  char text[512];
  std::snprintf(text, sizeof text, format.c_str(), value);
  return text;
}

class RandomFormats : public testing::Test {
 protected:
  uint64_t below(uint64_t limit) { return random_() % limit; }

  std::string format_ending_in(const std::string& size, std::string_view letters) {
    std::string format = "%";
    for (const char flag : {'-', '+', ' ', '#', '0'}) format.append(below(4) == 0, flag);
    if (below(2) == 0) format += std::to_string(1 + below(30));
    if (below(4) != 0) format += "." + std::to_string(below(25));
    return format + size + letters[below(letters.size())];
  }

  // Any bits at all, or a short fraction, which often lies half way between two outputs.
  double finite_double() {
    const auto any = std::bit_cast<double>(random_());
    if (below(2) == 0 && std::isfinite(any)) return any;
    return std::ldexp(static_cast<double>(below(4000)) - 2000, -static_cast<int>(below(20)));
  }

  std::mt19937_64 random_{6};
};

TEST_F(RandomFormats, IntegersPrintAsTheHostPrintsThem) {
  for (int round = 0; round < 5000; ++round) {
    const std::string format = format_ending_in(std::array{"hh", "h", "", "ll"}[below(4)], "diouxX");
    const auto value = static_cast<int64_t>(random_()) >> below(64);
    ASSERT_EQ(printed(format, value), printed_by_host(format, value)) << format;
  }
}

TEST_F(RandomFormats, DoublesPrintAsTheHostPrintsThem) {
  for (int round = 0; round < 5000; ++round) {
    const std::string format = format_ending_in("", "eEfFgG");
    const double value = finite_double();
    ASSERT_EQ(printed(format, value), printed_by_host(format, value)) << format << " of " << std::hexfloat << value;
  }
}

// Rounding half up is rounding to nearest of a value that is a hair further from zero.
TEST_F(RandomFormats, TheOlderRoundingTakesTiesAwayFromZero) {
  for (int round = 0; round < 5000; ++round) {
    const double value = std::ldexp(static_cast<double>(1 + below(4000)), -static_cast<int>(below(12)));
    const std::string format = "%." + std::to_string(below(9)) + "efg"[below(3)];
    const std::string expected = printed_by_host(format, std::nextafter(value, HUGE_VAL));
    ASSERT_EQ(printed(format, value, Rounding::half_up), expected) << format;
    ASSERT_EQ(printed(format, value, Rounding::seventeen_digits), expected) << format;
  }
}

TEST_F(RandomFormats, NumbersEndWhereTheHostEndsThem) {
  constexpr std::array pieces{"0",  "1", "9", "-",   "+",     ".",   "e", "E", "x",
                              "0x", "p", "f", "inf", "inity", "nan", "(", ")"};
  for (int round = 0; round < 20000; ++round) {
    std::string text;
    for (uint64_t count = below(7); count != 0; --count) text += pieces[below(pieces.size())];
    FloatParser parser;
    for (const char* at = text.c_str(); parser.accept(*at);) ++at;
    char* end = nullptr;
    const double expected = std::strtod(text.c_str(), &end);
    bool out_of_range = false;
    const auto value = parser.value<double>(out_of_range);
    ASSERT_EQ(parser.number_length(), end - text.c_str()) << text;
    ASSERT_TRUE(value == expected || (std::isnan(value) && std::isnan(expected))) << text;
  }
}

}  // namespace
}  // namespace dlgraft::win32::crt
