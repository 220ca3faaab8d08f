#include "codelets/batched_spectra/svd.hpp"
#include "codelets/spectral/heevd.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

/// verify() as a codelet, for A = U·Σ·Vᴴ or for the eigenvalues alone.
template <class T> struct Verification {
  bool has_vectors;

  Decomposition<T> claim(In<T> a, In<Real<T>> values, In<T> u, In<T> vt) const {
    return has_vectors ? Decomposition<T>{a, values, {u}, {vt, Op::adjoint}} : Decomposition<T>{a, values};
  }
  void cpu(In<T> a, In<Real<T>> values, In<T> u, In<T> vt, InOut<int> info) const {
    verify(Cpu{}, claim(a, values, u, vt), library_allowance, info.data);
  }
  void cuda(Gpu& gpu, In<T> a, In<Real<T>> values, In<T> u, In<T> vt, InOut<int> info) const {
    verify(gpu, claim(a, values, u, vt), library_allowance, info.data);
  }
};

/// On the CPU, and with the same verdict on a GPU if there is one.
template <class T>
bool is_verified(const Array<T>& a, const Array<Real<T>>& values, const Array<T>& u, const Array<T>& vt,
                 bool has_vectors = true) {
  const Verification<T> codelet{has_vectors};
  const int info = std::get<4>(on_cpu(codelet, a, values, u, vt, Array<int>(1, 1)))(0);
  if (has_gpu()) {
    EXPECT_EQ(std::get<4>(on_gpu(codelet, a, values, u, vt, Array<int>(1, 1)))(0), info);
  }
  return info == 0;
}

template <class T> class LibraryResults : public testing::Test {};
TYPED_TEST_SUITE(LibraryResults, ArithmeticTypes);

TYPED_TEST(LibraryResults, WrongFactorsAreCaught) {
  using T = TypeParam;
  constexpr Real<T> slip = 1000 * epsilon<T>;
  for (const Shape shape : {Shape{90, 40}, {40, 90}, {300, 300}}) {
    const Index count = std::min(shape.rows, shape.cols);
    Array<T> deficient = random_array<T>(shape.rows, shape.cols);
    for (Index k = 0; k < shape.cols; ++k) deficient(0, k) = 0;
    for (Index k = 0; k < shape.rows; ++k) deficient(k, 0) = 0;
    Array<T> a = deficient, u(shape.rows, count), vt(count, shape.cols);
    Array<Real<T>> values(count, 1);
    const auto stack_of = []<class U>(Array<U>& x) { return batched::Stack<U>{{1, {x.rows, x.cols}, 1, x.ld}, &x(0)}; };
    batched::Verdict verdict;
    batched::Svd<T>{shape}.cpu(&verdict, stack_of(a), stack_of(u), stack_of(values), stack_of(vt));
    EXPECT_EQ(verdict.kind, batched::Verdict::stands);
    EXPECT_TRUE(is_verified(a, values, u, vt));
    // The vectors of the value 0 leave no trace in the residual.
    Array<T> long_u = u;
    Array<T> long_vt = vt;
    for (Index k = 0; k < shape.rows; ++k) long_u(k, count - 1) = u(k, count - 1) * (1 + slip);
    for (Index k = 0; k < shape.cols; ++k) long_vt(count - 1, k) = vt(count - 1, k) * (1 + slip);
    EXPECT_FALSE(is_verified(a, values, long_u, vt));
    EXPECT_FALSE(is_verified(a, values, u, long_vt));
    for (const Real<T> wrong : {values(0) * (1 + 30 * slip), Real<T>(NAN), Real<T>(INFINITY)}) {
      values(0) = wrong;
      EXPECT_FALSE(is_verified(a, values, u, vt));
    }
  }
}

TYPED_TEST(LibraryResults, WrongEigenvaluesAreCaught) {
  using T = TypeParam;
  const Array<T> none(1, 1);
  auto [used, values, info, a, work] =
      on_cpu(Heevd<T>{false}, random_array<T>(50, 50), Array<Real<T>>(50, 1), Array<int>(1, 1), Array<T>(50, 50), none);
  EXPECT_EQ(info(0), 0);
  EXPECT_TRUE(is_verified(a, values, none, none, false));
  const Real<T> slip = 1e5 * epsilon<T> * values(49);
  values(25) += slip;
  EXPECT_FALSE(is_verified(a, values, none, none, false));
  values(0) -= slip;  // the sum is right again
  EXPECT_FALSE(is_verified(a, values, none, none, false));
}

}  // namespace
}  // namespace starla::test
