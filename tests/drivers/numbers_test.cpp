#include "drivers/io/numbers.hpp"

#include <gtest/gtest.h>

#include <random>

namespace starla::test {
namespace {

TEST(Numbers, LeadingDigitsEndAtAnyOtherByte) {
  std::mt19937 random(0);
  for (int trial = 0; trial < 100000; ++trial) {
    std::string text(random() % 12, '0');
    for (char& c : text) c = static_cast<char>(random() % 6 == 0 ? random() : '0' + random() % 10);
    const std::size_t length = std::min({text.find_first_not_of("0123456789"), text.size(), std::size_t{8}});
    const io::Digits digits = io::leading_digits(text);
    ASSERT_EQ(digits.length, length) << text;
    ASSERT_EQ(digits.value, std::stol("0" + text.substr(0, length))) << text;
  }
}

}  // namespace
}  // namespace starla::test
