#include "codelets/base/scalar.hpp"

#include <gtest/gtest.h>

#include "codelets/base/random.hpp"
#include "codelets/base/square_sum.hpp"

namespace starla::core {
namespace {

/// Every finite value survives a round trip, and midpoints go to the even neighbour.
template <class T> void expect_rounding_to_nearest_even(unsigned largest_finite) {
  const auto value = [](unsigned bits) { return static_cast<float>(bits_as<T>(static_cast<std::uint16_t>(bits))); };
  for (unsigned bits = 0; bits < largest_finite; ++bits) {
    const float middle = value(bits) + (value(bits + 1) - value(bits)) / 2;
    ASSERT_EQ(T(value(bits)).bits, bits);
    ASSERT_EQ(T(-value(bits)).bits, bits | 0x8000U);
    ASSERT_EQ(T(middle).bits, bits + bits % 2);
    ASSERT_EQ(T(std::nextafter(middle, 0.F)).bits, bits);
    ASSERT_EQ(T(std::nextafter(middle, INFINITY)).bits, bits + 1);
  }
  EXPECT_TRUE(std::isnan(static_cast<float>(T(NAN))));
  EXPECT_EQ(static_cast<float>(T(-INFINITY)), -INFINITY);
}

TEST(Scalar, HalfRoundsToNearestEven) {
  expect_rounding_to_nearest_even<Half>(0x7bff);
  EXPECT_EQ(static_cast<float>(Half(65519.F)), 65504.F);
  EXPECT_EQ(static_cast<float>(Half(65520.F)), INFINITY);
  EXPECT_EQ(Half(0x1p-24F).bits, 1);
}

TEST(Scalar, BFloat16RoundsToNearestEven) { expect_rounding_to_nearest_even<BFloat16>(0x7f7f); }

TEST(SquareSum, HoldsEveryScale) {
  for (const double scale : {1e-320, 1e-200, 1.0, 1e200, 4e307}) {
    SquareSum sum;
    sum.add(Complex<double>(3 * scale, -4 * scale));
    EXPECT_NEAR(static_cast<double>(sum.root() / scale), 5, 1e-14);
  }
}

TEST(Random, IsPhilox) {
  // The first word of Philox4x32-10's published answer for a zero counter and key.
  EXPECT_EQ(static_cast<std::uint32_t>(uniform_pair(0, 0, 0, 0).first * 0x1p32), 0x6627e8d5U);
}

}  // namespace
}  // namespace starla::core
