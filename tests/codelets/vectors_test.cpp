#include "codelets/blas/rotate.hpp"
#include "codelets/blas/tall_product.hpp"
#include "codelets/elementwise/combine.hpp"
#include "codelets/krylov/append.hpp"
#include "codelets/krylov/orthonormalise.hpp"
#include "codelets/krylov/project.hpp"
#include "codelets/operators/sparse_product.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

template <class T> using VectorsCuda = CudaBodies<T>;
TYPED_TEST_SUITE(VectorsCuda, ArithmeticTypes);

/// With 4095 rows the columns are aligned, and with the others they are not.
template <class T> void expect_tall_products_match() {
  for (const Index rows : {1, 130, 4095, 40000}) {
    for (const auto& [height, width] :
         {std::pair(1, 1), {3, 2}, {4, 4}, {8, 7}, {5, 16}, {32, 32}, {33, 7}, {70, 96}, {128, 100}}) {
      if (rows * height > 1500000) continue;
      EXPECT_LT(bodies_differ<2>(TallProduct<T>{}, random_array<T>(rows, height), random_array<T>(rows, width),
                                 Array<Wide<T>>(height, width)),
                300 * core::epsilon<Arithmetic<T>>)
          << rows << " rows, " << height << " x " << width;
    }
  }
}

TYPED_TEST(VectorsCuda, TallProductsMatchCpu) { expect_tall_products_match<TypeParam>(); }

TEST(TallProductCuda, SixteenBitsMatchCpu) {
  SKIP_WITHOUT_GPU();
  expect_tall_products_match<Half>();
  expect_tall_products_match<BFloat16>();
}

TYPED_TEST(VectorsCuda, SumsMatchCpu) {
  using T = TypeParam;
  const auto part = [] { return random_array<Wide<T>>(9, 5); };
  EXPECT_LT(bodies_differ<4>(Combine<T>{3, {2, -1}}, part(), part(), part(), part(), random_array<T>(9, 5)),
            2 * core::epsilon<T>);
  EXPECT_LT(bodies_differ<1>(Add<T>{{0.3, 2}}, random_array<T>(999, 2), random_array<T>(999, 2)), 2 * core::epsilon<T>);
  EXPECT_LT(bodies_differ<0>(Rotate<T>{}, random_array<T>(70000, 30), random_array<T>(30, 20)), 20 * core::epsilon<T>);
}

TYPED_TEST(VectorsCuda, GramSchmidtMatchesCpu) {
  using T = TypeParam;
  constexpr double bound = 100 * core::epsilon<T>;
  for (const auto& [rows, cols] : {std::pair(50, 1), {129, 2}, {3000, 41}, {90000, 9}}) {
    Array<T> basis = random_array<T>(rows, cols);
    for (T& entry : basis.entries) entry = entry / static_cast<Real<T>>(std::sqrt(2 * rows));
    const Array<T> w = random_array<T>(rows, 1);
    const Array<Wide<T>> column(cols, 1);
    EXPECT_LT(bodies_differ<0>(Orthonormalise<T>{}, basis, w, column), bound);
    EXPECT_LT(bodies_differ<2>(Orthonormalise<T>{}, basis, w, column), bound);
    const Array<Wide<T>> none(1, cols);
    const Array<Wide<T>> sums = std::get<3>(on_cpu(Project<T>{false}, basis, w, none, none));
    EXPECT_LT(bodies_differ<3>(Project<T>{false}, basis, w, none, none), bound);
    EXPECT_LT(bodies_differ<1>(Project<T>{true}, basis, w, sums, none), bound);
    EXPECT_LT(bodies_differ<1>(Append<T>{}, basis, w, sums, sums, column), bound);
  }
}

TYPED_TEST(VectorsCuda, SparseProductsMatchCpu) {
  using T = TypeParam;
  constexpr int order = 700;
  std::mt19937 random(2);
  for (const int usual : {2, 9, 150}) {
    std::vector<int> pattern{0};
    for (int row = 0; row < order; ++row)
      pattern.push_back(pattern.back() + static_cast<int>(random() % (row % 50 == 7 ? 3000 : usual)));
    const int entries = pattern.back();
    for (int k = 0; k < entries; ++k) pattern.push_back(static_cast<int>(random() % order));
    Array<int> packed(std::ssize(pattern), 1);
    std::copy(pattern.begin(), pattern.end(), packed.entries.begin());
    for (const Index width : {1, 6}) {
      EXPECT_LT(bodies_differ<3>(SparseProduct<T>{order, entries, {2, -1}, 0.5}, packed, random_array<T>(entries, 1),
                                 random_array<T>(order, width), random_array<T>(order, width)),
                100 * core::epsilon<T>);
    }
  }
}

}  // namespace
}  // namespace starla::test
