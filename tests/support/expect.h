#pragma once

#include <gtest/gtest.h>

#include <string_view>

namespace dlgraft::test {

inline testing::AssertionResult contains(std::string_view text, std::string_view part) {
  auto result = testing::AssertionResult(text.find(part) != std::string_view::npos);
  return result << "sought \"" << part << "\" in:\n" << text;
}

}  // namespace dlgraft::test

#define EXPECT_CONTAINS(text, part) EXPECT_TRUE(::dlgraft::test::contains(text, part))
#define EXPECT_LACKS(text, part) EXPECT_FALSE(::dlgraft::test::contains(text, part))
