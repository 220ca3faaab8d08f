// Each body must decompose members of all kinds in one stack, and the CUDA body must find the values of the CPU body.
#include "codelets/backend/host_matrix.hpp"
#include "codelets/batched_spectra/cholesky_qr.hpp"
#include "codelets/batched_spectra/eigh.hpp"
#include "codelets/batched_spectra/least_squares.hpp"
#include "codelets/batched_spectra/polar.hpp"
#include "tests/support/both_batched_bodies.hpp"

namespace starla::test::spectra {
namespace {

using namespace core;
using batched::CholeskyQr;
using batched::Eigh;
using batched::JacobiEigh;
using batched::LeastSquares;
using batched::PolarFactors;
using batched::Qr;
using batched::Svd;
using batched::Verdict;

using Exact = HostMatrix<Complex<double>>;

enum Kind { normal, zero, identity, ones, huge, tiny, glued, low_rank, hilbert, graded, not_finite, kinds };

/// The leading square of each member is Hermitian.
template <class T> ArrayStack<T> all_kinds(Shape shape) {
  const Index side = std::max(shape.rows, shape.cols);
  Array<Wide<T>> g = random_array<Wide<T>>(side, side + 1);
  const auto entry = [&](int kind, Index i, Index j) -> Wide<T> {
    const Wide<T> random = g(i, j) + conj(g(j, i));
    const auto grade = [&](Index k) { return std::pow(1e-9, static_cast<double>(k) / static_cast<double>(side)); };
    switch (kind) {
      case zero: return 0;
      case identity: return i == j ? 1 : 0;
      case ones: return 1;
      case huge: return random * 1e30;
      case tiny: return random * 1e-30;
      case glued:  // copies of Wilkinson's matrix
        if (std::abs(i - j) == 1) return std::max(i, j) % 11 == 0 ? 4 * epsilon<T> : 1;
        return i == j ? 1 + std::abs(i % 11 - 5) : 0;
      case low_rank: return 1 + (i % 3) * (j % 3);
      case hilbert: return 1 / static_cast<double>(i + j + 1);
      case graded: return (i == j ? 1 : 0.5) * grade(i) * grade(j);
      case not_finite: return i + 1 == shape.rows && j == 0 ? Wide<T>(NAN) : random;
      default: return random + Wide<T>(i == j ? 4 * std::sqrt(side) + 8 : 0);
    }
  };
  ArrayStack<T> a(kinds, shape);
  for (int k = 0; k < kinds; ++k)
    for_each_entry(Cpu{}, shape, [&](Index i, Index j) { a[k](i, j) = convert<T>(entry(k, i, j)); });
  return a;
}

template <class T> Exact exact(View<T> a) {
  Exact copy(a.shape());
  for_each_entry(Cpu{}, a.shape(), [&](Index i, Index j) { copy(i, j) = convert<Complex<double>>(a(i, j)); });
  return copy;
}

double norm(Exact a) {
  double squares = 0;
  for_each_entry(Cpu{}, a.shape(), [&](Index i, Index j) { squares += abs_squared(a(i, j)); });
  return std::sqrt(squares);
}

template <class R> Exact diagonal(View<R> values, Shape shape) {
  Exact d(shape);
  for (Index k = 0; k < values.rows; ++k) d(k, k) = values(k);
  return d;
}

template <class T> double limit(Shape a) { return 10 * std::sqrt(std::max(a.rows, a.cols) + 8.0) * epsilon<T>; }

template <class T> void expect_near(const Exact& found, const Exact& truth, Shape a) {
  EXPECT_LE(norm(found - truth), limit<T>(a) * norm(truth));
}

template <class T> void expect_orthonormal(const Exact& q) {
  expect_near<T>(q.adjoint() * q, Exact::identity(q.cols()), q.shape());
}

/// Calls check(k) for each member that stands. Only those of some kinds may be hard.
template <class F> void for_standing(Array<Verdict>& verdicts, std::vector<int> may_be_hard, F check) {
  EXPECT_EQ(verdicts(not_finite).kind, Verdict::failed);
  for (int k = 0; k < not_finite; ++k) {
    SCOPED_TRACE("kind " + std::to_string(k));
    if (verdicts(k).kind == Verdict::hard && std::ranges::count(may_be_hard, k) > 0) continue;
    EXPECT_EQ(verdicts(k).kind, Verdict::stands);
    check(k);
  }
}

/// Of operand `index` of two results, in the members that stand in both.
template <class T, std::size_t index, class Result>
void expect_same(Result& cpu, Result& gpu, Shape a, int last_kind = graded) {
  for (int k = 0; k <= last_kind; ++k) {
    if (std::get<0>(cpu)(k).kind == Verdict::stands && std::get<0>(gpu)(k).kind == Verdict::stands)
      expect_near<T>(exact(std::get<index>(gpu)[k]), exact(std::get<index>(cpu)[k]), a);
  }
}

/// The edges of the kernels, and some shapes between them. A GPU also gets one that several blocks share.
std::vector<Shape> shapes(bool has_large) {
  std::vector<Shape> all{{1, 1},   {2, 2},   {3, 3},   {7, 1},  {2, 9},  {12, 12},
                         {13, 13}, {18, 18}, {19, 19}, {70, 3}, {33, 34}};
  std::mt19937 random(7);
  for (int k = 0; k < 4; ++k)
    all.push_back({static_cast<Index>(random() % 40 + 1), static_cast<Index>(random() % 40 + 1)});
  if (has_large) all.insert(all.end(), {{2000, 40}, {290, 301}});
  return all;
}

template <class T> class BatchedSpectra : public testing::Test {
 protected:
  /// Calls check(shape, is_on_gpu).
  template <class F> static void for_shapes(bool is_on_gpu, F check) {
    for (const Shape shape : shapes(is_on_gpu)) {
      SCOPED_TRACE(std::to_string(shape.rows) + "x" + std::to_string(shape.cols));
      check(shape, is_on_gpu);
    }
  }

  template <class Result> static void check_eigh(Result result, bool keeps_graded) {
    auto& a = std::get<1>(result);
    auto& values = std::get<2>(result);
    for_standing(std::get<0>(result), keeps_graded ? std::vector<int>{} : std::vector<int>{graded}, [&](int k) {
      const Exact v = exact(std::get<3>(result)[k]);
      const Exact product = v * diagonal(values[k], a.shape) * v.adjoint();
      expect_near<T>(product, exact(a[k]), a.shape);
      expect_orthonormal<T>(v);
      EXPECT_TRUE(std::is_sorted(&values[k](0), &values[k](0) + a.shape.rows));
      if (k != graded) return;
      for (Index i = 0; i < a.shape.rows; ++i)
        EXPECT_NEAR(product(i, i).re / real(a[k](i, i)), 1, limit<T>(a.shape)) << "row " << i;
    });
  }

  static void eigh(Shape shape, bool is_on_gpu) {
    const Index n = shape.cols;
    const ArrayStack<T> a = all_kinds<T>({n, n});
    const ArrayStack<Real<T>> values(kinds, {n, 1});
    auto cpu = on_cpu(Eigh<T>{n, 1e4}, a, values, a);
    auto result = is_on_gpu ? on_gpu(Eigh<T>{n, 1e4}, a, values, a) : cpu;
    check_eigh(result, false);
    expect_same<T, 2>(cpu, result, a.shape);
    if (n > 40) return;
    result = is_on_gpu ? on_gpu(JacobiEigh<T>{n}, a, values, a) : on_cpu(JacobiEigh<T>{n}, a, values, a);
    check_eigh(result, true);
    expect_same<T, 2>(cpu, result, a.shape);
  }

  static void qr(Shape shape, bool is_on_gpu) {
    const ArrayStack<T> a = all_kinds<T>(shape);
    for (const bool is_full : {false, true}) {
      const Index cols = is_full && shape.rows <= 400 ? shape.rows : std::min(shape.rows, shape.cols);
      const ArrayStack<T> q(kinds, {shape.rows, cols});
      const ArrayStack<T> r(kinds, {cols, shape.cols});
      auto cpu = on_cpu(Qr<T>{shape, cols}, a, q, r);
      auto result = is_on_gpu ? on_gpu(Qr<T>{shape, cols}, a, q, r) : cpu;
      if (!is_complex<T>) expect_same<T, 3>(cpu, result, shape, identity);  // complex reflectors differ by signs
      for_standing(std::get<0>(result), {}, [&](int k) {
        const Exact basis = exact(std::get<2>(result)[k]);
        const Exact triangle = exact(std::get<3>(result)[k]);
        expect_near<T>(basis * triangle, exact(std::get<1>(result)[k]), shape);
        expect_orthonormal<T>(basis);
        bool is_triangle = true;
        for_each_entry(Cpu{}, r.shape, [&](Index i, Index j) {
          is_triangle &= i < j || (triangle(i, j).im == 0 && (i == j || triangle(i, j).re == 0));
        });
        EXPECT_TRUE(is_triangle);
      });
    }
  }

  static void svd(Shape shape, bool is_on_gpu) {
    const ArrayStack<T> a = all_kinds<T>(shape);
    const Index order = std::min(shape.rows, shape.cols);
    const ArrayStack<Real<T>> values(kinds, {order, 1});
    const ArrayStack<T> none(kinds, {});
    auto cpu = on_cpu(Svd<T>{shape}, a, none, values, none);
    for (const bool is_careful : {false, true}) {
      const bool is_full = is_careful && shape.rows <= 400;
      const Svd<T> method{shape, is_full, is_careful};
      const Shape middle = is_full ? shape : Shape{order, order};
      const ArrayStack<T> u(kinds, {shape.rows, middle.rows});
      const ArrayStack<T> vt(kinds, {middle.cols, shape.cols});
      auto result = is_on_gpu ? on_gpu(method, a, u, values, vt) : on_cpu(method, a, u, values, vt);
      expect_same<T, 3>(cpu, result, shape);
      const bool may_be_hard = is_on_gpu && !is_careful && std::is_same_v<T, Wide<T>>;
      for_standing(std::get<0>(result),
                   may_be_hard ? std::vector<int>{ones, low_rank, hilbert, graded} : std::vector<int>{}, [&](int k) {
                     const Exact left = exact(std::get<2>(result)[k]);
                     const View<Real<T>> found = std::get<3>(result)[k];
                     const Exact right = exact(std::get<4>(result)[k]);
                     expect_near<T>(left * diagonal(found, middle) * right, exact(std::get<1>(result)[k]), shape);
                     expect_orthonormal<T>(left);
                     expect_orthonormal<T>(right.adjoint());
                     EXPECT_TRUE(std::is_sorted(found.data, found.data + order, std::greater<>()));
                   });
    }
  }

  static void polar(Shape shape, bool is_on_gpu) {
    const ArrayStack<T> a = all_kinds<T>(shape), p(kinds, {shape.cols, shape.cols});
    const PolarFactors<T> method{{.shape = shape, .is_careful = std::is_same_v<T, Wide<T>>}};
    auto cpu = on_cpu(method, a, a, p);
    auto result = is_on_gpu ? on_gpu(method, a, a, p) : cpu;
    const Shape twice{4 * shape.rows + 24, 4 * shape.cols + 24};  // each factor has the errors of two of the SVD's
    expect_same<T, 3>(cpu, result, twice);
    for_standing(std::get<0>(result), {}, [&](int k) {
      const Exact u = exact(std::get<2>(result)[k]);
      expect_near<T>(u * exact(std::get<3>(result)[k]), exact(std::get<1>(result)[k]), twice);
      expect_orthonormal<T>(shape.rows >= shape.cols ? u : u.adjoint());
    });
  }

  /// Calls check(kind, a stack of that one member) for all finite kinds.
  template <class F> static void for_lone_members(Shape shape, F check) {
    ArrayStack<T> all = all_kinds<T>(shape), a(1, shape);
    for (int k = 0; k < not_finite; ++k) {
      SCOPED_TRACE(std::to_string(shape.rows) + "x" + std::to_string(shape.cols) + ", kind " + std::to_string(k));
      copy<T, T>(Cpu{}, all[k], a[0]);
      check(k, a);
    }
  }

  /// B = A·Aᴴ·Y, so the solution of least norm is Aᴴ·Y.
  static void least_squares(Shape shape, bool is_on_gpu) {
    using W = Wide<T>;
    ArrayStack<W> a = all_kinds<W>(shape);
    const Index order = std::min(shape.rows, shape.cols);
    const Exact y = exact(random_array<W>(shape.rows, 2).view());
    ArrayStack<W> b(kinds, {shape.rows, 2});
    for (int k = 0; k < kinds; ++k) {
      const Exact sides = exact(a[k]) * (exact(a[k]).adjoint() * y);
      for_each_entry(Cpu{}, b.shape, [&](Index i, Index j) { b[k](i, j) = convert<W>(sides(i, j)); });
    }
    // The narrow types stand for the first method, and the wide ones for the careful one.
    const LeastSquares<W> method{{.shape = shape, .is_careful = std::is_same_v<T, W>}, 2, {1e-13, 16, 64}};
    const ArrayStack<W> x(kinds, {shape.cols, 2});
    const ArrayStack<double> values(kinds, {order, 1});
    const ArrayStack<int> ranks(kinds, {1, 1});
    const ArrayStack<double> residuals(kinds, {2, 1});
    auto cpu = on_cpu(method, a, b, x, values, ranks, residuals);
    auto result = is_on_gpu ? on_gpu(method, a, b, x, values, ranks, residuals) : cpu;
    expect_same<W, 4>(cpu, result, shape);
    std::vector<int> may_be_hard{hilbert, graded};
    if (is_on_gpu && !method.svd.is_careful) may_be_hard.insert(may_be_hard.end(), {ones, low_rank});
    for_standing(std::get<0>(result), may_be_hard, [&](int k) {
      const Exact solution = exact(std::get<3>(result)[k]);
      const int rank = std::get<5>(result)[k](0);
      const View<double> found = std::get<4>(result)[k];
      const double condition = rank > 0 ? found(0) / found(rank - 1) : 1;
      EXPECT_LE(norm(exact(std::get<6>(result)[k])), 1e-12 * norm(exact(b[k])));
      if (k >= hilbert) return;
      EXPECT_EQ(rank, std::min(order, k == zero ? 0 : (k == ones ? 1 : (k == low_rank ? 2 : order))));
      const Exact truth = exact(a[k]).adjoint() * y;
      EXPECT_LE(norm(solution - truth), condition * limit<W>(shape) * norm(truth));
    });
  }
};
TYPED_TEST_SUITE(BatchedSpectra, ArithmeticTypes);

TYPED_TEST(BatchedSpectra, EighOnCpu) { this->for_shapes(false, this->eigh); }
TYPED_TEST(BatchedSpectra, QrOnCpu) { this->for_shapes(false, this->qr); }
TYPED_TEST(BatchedSpectra, SvdOnCpu) { this->for_shapes(false, this->svd); }
TYPED_TEST(BatchedSpectra, PolarOnCpu) { this->for_shapes(false, this->polar); }
TYPED_TEST(BatchedSpectra, LeastSquaresOnCpu) { this->for_shapes(false, this->least_squares); }

TYPED_TEST(BatchedSpectra, EighMatchesCpu) {
  SKIP_WITHOUT_GPU();
  this->for_shapes(true, this->eigh);
}

TYPED_TEST(BatchedSpectra, QrMatchesCpu) {
  SKIP_WITHOUT_GPU();
  this->for_shapes(true, this->qr);
}

TYPED_TEST(BatchedSpectra, SvdMatchesCpu) {
  SKIP_WITHOUT_GPU();
  this->for_shapes(true, this->svd);
}

TYPED_TEST(BatchedSpectra, PolarMatchesCpu) {
  SKIP_WITHOUT_GPU();
  this->for_shapes(true, this->polar);
}

TYPED_TEST(BatchedSpectra, LoneEighMatchesCpu) {
  SKIP_WITHOUT_GPU();
  using T = TypeParam;
  for (const Index n : {40, 97, 258}) {
    this->for_lone_members({n, n}, [&](int, ArrayStack<T> a) {
      const ArrayStack<Real<T>> room(1, {n, 1});
      auto [verdict, same, values, vectors] = on_gpu(Eigh<T>{n, INFINITY}, a, room, a);
      EXPECT_EQ(verdict(0).kind, Verdict::stands);
      const Exact v = exact(vectors[0]);
      expect_near<T>(v * diagonal(values[0], a.shape) * v.adjoint(), exact(a[0]), a.shape);
      expect_orthonormal<T>(v);
      expect_near<T>(exact(values[0]), exact(std::get<2>(on_cpu(Eigh<T>{n, INFINITY}, a, room, a))[0]), a.shape);
    });
  }
}

TYPED_TEST(BatchedSpectra, CholeskyQrMatchesCpu) {
  SKIP_WITHOUT_GPU();
  using T = TypeParam;
  for (const Shape shape : {Shape{150, 150}, {260, 70}}) {
    this->for_lone_members(shape, [&](int kind, ArrayStack<T> a) {
      const ArrayStack<T> room(1, {shape.cols, shape.cols});
      auto [verdict, same, q, r] = on_gpu(CholeskyQr<T>{shape}, a, a, room);
      if (kind == zero || kind == ones || kind == low_rank) {
        EXPECT_EQ(verdict(0).kind, Verdict::hard);
      }
      if (verdict(0).kind != Verdict::stands) {
        EXPECT_TRUE(kind != normal && kind != identity && kind != huge && kind != tiny);
        return;
      }
      expect_near<T>(exact(q[0]) * exact(r[0]), exact(a[0]), shape);
      expect_orthonormal<T>(exact(q[0]));
      if (!is_complex<T> && (kind == normal || kind == identity))
        expect_near<T>(exact(r[0]), exact(std::get<3>(on_cpu(CholeskyQr<T>{shape}, a, a, room))[0]), shape);
    });
  }
}

TYPED_TEST(BatchedSpectra, LeastSquaresMatchCpu) {
  SKIP_WITHOUT_GPU();
  this->for_shapes(true, this->least_squares);
}

}  // namespace
}  // namespace starla::test::spectra
