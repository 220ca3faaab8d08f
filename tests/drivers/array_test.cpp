// Matrices from the caller's memory, and results into it.
#include <algorithm>

#include "codelets/backend/gpu_driver.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

#ifdef STARLA_CUDA
#include <cuda_runtime_api.h>
#endif

namespace starla::test {
namespace {

constexpr double padding = 777;

void copy_bytes([[maybe_unused]] void* to, [[maybe_unused]] const void* from, [[maybe_unused]] std::size_t bytes) {
#ifdef STARLA_CUDA
  ASSERT_EQ(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), cudaSuccess);
#endif
}

/// An array with padding around its lines, on the host or on the GPU.
template <class T> class Held {
 public:
  Held(const Dense& a, bool by_rows, bool on_gpu) : by_rows_(by_rows), ld_((by_rows ? a.cols : a.rows) + 3) {
    entries_.assign(ld_ * (by_rows ? a.rows : a.cols) + 1, T(padding));
    for (Index k = 0; k < a.rows * a.cols; ++k) {
      const Number entry = a.entries[k];
      if constexpr (std::is_floating_point_v<T>)
        at(k % a.rows, k / a.rows) = static_cast<T>(entry.real());
      else
        at(k % a.rows, k / a.rows) = static_cast<T>(entry);
    }
    view_ = ArrayView::on_host(entries_.data(), by_rows ? a.cols : a.rows, by_rows ? a.rows : a.cols, ld_);
    if (by_rows) view_ = view_.transposed();
    if (!on_gpu) return;
    view_.device = 0;
    view_.data = core::gpu_driver::allocate(0, static_cast<Index>(bytes()));
    copy_bytes(view_.data, entries_.data(), bytes());
  }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    if (view_.device) core::gpu_driver::release(0, view_.data);
  }

  const ArrayView& view() const { return view_; }
  Matrix borrow(std::optional<Index> tile = {}) const {
    return Matrix::borrow(shared_runtime(), view_, {.tile = tile});
  }
  /// It also checks that the padding is untouched.
  Dense read() {
    if (view_.device) copy_bytes(entries_.data(), view_.data, bytes());
    EXPECT_EQ(std::ranges::count(entries_, T(padding)), std::ssize(entries_) - view_.rows * view_.cols);
    return {view_.rows, view_.cols, [&](Index i, Index j) { return Number(at(i, j)); }};
  }

 private:
  T& at(Index i, Index j) { return entries_[by_rows_ ? j + i * ld_ : i + j * ld_]; }
  std::size_t bytes() const { return entries_.size() * sizeof(T); }

  bool by_rows_;
  Index ld_;
  std::vector<T> entries_;
  ArrayView view_;
};

class Arrays : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (!on_gpu()) return;
    SKIP_WITHOUT_GPU();
    if (shared_runtime().ranks() > 1) GTEST_SKIP() << "needs a single rank";
  }
  static bool on_gpu() { return GetParam(); }
};
INSTANTIATE_TEST_SUITE_P(OnHostOrGpu, Arrays, testing::Bool());

Dense not_a_number(Index rows, Index cols) {
  return {rows, cols, [](Index, Index) { return NAN; }};
}

template <class T> void expect_right_results(bool on_gpu, std::mt19937& random) {
  constexpr Precision precision = precision_of<T>();
  const auto coin = [&] { return random() % 2 == 0; };
  const Index n = std::array<Index, 6>{0, 1, 33, 64, 130, 200}[random() % 6];
  const auto tile = coin() ? std::nullopt : std::optional<Index>(17 + random() % 80);
  SCOPED_TRACE(testing::Message() << "n " << n << ", tile " << tile.value_or(0));
  Held<T> a(with_values(n, n, geometric(n, 10), true, precision, random), coin(), on_gpu);
  Held<T> b(random_dense(n, 1 + static_cast<Index>(random() % 40), precision, random), coin(), on_gpu);
  const Dense exact = a.read();
  const Dense right = b.read();
  const auto expect_small = [&](const Dense& error, double scale) {
    EXPECT_TRUE(within_rounding(norm(error), scale, n, precision));
  };

  Held<T> square(not_a_number(n, n), coin(), on_gpu);
  const Report report = cholesky_into(a.borrow(tile), square.view());
  EXPECT_TRUE(!on_gpu || report.bytes_to_gpu + report.bytes_from_gpu + report.cpu_tasks == 0);
  const Dense l = square.read();
  expect_small(l * adjoint(l) - exact, norm(exact));
  inverse_into(a.borrow(tile), square.view(), {.check = coin()});
  expect_small(square.read() * exact - identity(n), norm(square.read()));

  Held<T> x(not_a_number(n, right.cols), coin(), on_gpu);
  cholesky_solve_into(a.borrow(tile), b.borrow(), x.view());
  expect_small(exact * x.read() - right, norm(x.read()));
  const bool adjoint_a = coin();
  gemm_into(square.borrow(tile), b.borrow(), x.view(), {.adjoint_a = adjoint_a}, {.check = coin()});
  expect_small(square.read() * right - x.read(), norm(square.read()) * norm(right));
  Held<T> gram(not_a_number(right.cols, n), coin(), on_gpu);
  gemm_into(b.borrow(tile), a.borrow(tile), gram.view(), {.adjoint_a = true});
  expect_small(adjoint(right) * exact - gram.read(), norm(right) * norm(exact));

  const Index order = std::min(n, right.cols);
  Held<T> u(not_a_number(n, order), coin(), on_gpu);
  Held<T> vt(not_a_number(order, right.cols), coin(), on_gpu);
  const Svd result = svd_into(b.borrow(tile), u.view(), vt.view());
  const Dense values(order, order, [&](Index i, Index j) { return i == j ? result.values[i] : 0; });
  EXPECT_TRUE(within_rounding(norm(u.read() * values * vt.read() - right), norm(right), n + right.cols, precision));

  EXPECT_EQ(Operator(a.borrow(tile)).dense().template entries<Number>(), exact.entries);
  EXPECT_EQ(a.read().entries, exact.entries);
  inverse_into(a.borrow(tile), a.view());
  expect_small(a.read() * exact - identity(n), norm(a.read()));
}

TEST_P(Arrays, EveryLayoutAndTilingGivesTheRightResult) {
  std::mt19937 random(0);
  for (int round = 0; round < (on_gpu() ? 12 : 4); ++round) {
    expect_right_results<double>(on_gpu(), random);
    expect_right_results<float>(on_gpu(), random);
    expect_right_results<std::complex<double>>(on_gpu(), random);
    expect_right_results<std::complex<float>>(on_gpu(), random);
  }
}

TEST_P(Arrays, ALargeTileGoesThereAndBack) {
  constexpr Index n = 1300;
  const Dense exact(n, n, [](Index i, Index j) { return static_cast<double>(std::min(i, j) + 1); });
  for (const bool by_rows : {false, true}) {
    Held<double> a(exact, by_rows, on_gpu());
    Held<double> result(not_a_number(n, n), !by_rows, on_gpu());
    cholesky_into(a.borrow(1100), result.view());
    EXPECT_EQ(norm(result.read() - Dense(n, n, [](Index i, Index j) { return i >= j ? 1. : 0.; })), 0);
    const Operator whole(a.borrow(1100));
    EXPECT_TRUE(whole.is_hermitian());
    EXPECT_EQ(norm(Dense(whole.dense()) - exact), 0);
    EXPECT_EQ(norm(Dense(Matrix::copy_of(shared_runtime(), a.view(), {.tile = 1100})) - exact), 0);
  }
}

TEST_P(Arrays, ABadEntryIsNamedWhereverItLiesAndTheInputIsKept) {
  std::mt19937 random(1);
  for (int round = 0; round < 12; ++round) {
    const Index n = round == 0 ? 1500 : 150;
    Dense exact(n, n, [&](Index i, Index j) { return i == j ? 2. : 0.; });
    const auto row = static_cast<Index>(random() % n);
    const auto col = (row + 1 + static_cast<Index>(random() % (n - 1))) % n;
    const auto place = [](Index i, Index j) {
      return "row " + std::to_string(i + 1) + ", column " + std::to_string(j + 1);
    };
    const auto tile = round % 3 == 1 ? std::nullopt : std::optional<Index>(n / 4);
    exact(row, col) = 0.5;
    Held<double> lopsided(exact, round % 2 == 0, on_gpu());
    EXPECT_TRUE(fails(Error::Kind::input, place(std::max(row, col), std::min(row, col)) + " is 0.5 away",
                      [&] { cholesky_into(lopsided.borrow(tile), lopsided.view()); }));
    EXPECT_EQ(lopsided.read().entries, exact.entries);
    exact(row, col) = NAN;
    const Held<double> spoilt(exact, round % 2 == 0, on_gpu());
    const std::string message = place(row, col) + " is NaN";
    EXPECT_TRUE(fails(Error::Kind::input, message, [&] { inverse(spoilt.borrow(tile)); }));
    EXPECT_TRUE(fails(Error::Kind::input, message, [&] { gemm(lopsided.borrow(tile), spoilt.borrow(tile)); }));
    EXPECT_TRUE(fails(Error::Kind::input, message, [&] { svd(spoilt.borrow(tile)); }));
  }
}

TEST_P(Arrays, AFailedFactorisationLeavesItsOwnArrayAlone) {
  const Dense exact(90, 90, [](Index i, Index j) { return i != j ? 0. : (i == 80 ? -4. : 4.); });
  Held<double> a(exact, false, on_gpu());
  EXPECT_TRUE(fails(Error::Kind::numerical, "pivot 81", [&] { cholesky_into(a.borrow(20), a.view()); }));
  EXPECT_EQ(a.read().entries, exact.entries);
}

TEST_P(Arrays, ANearlySingularMatrixIsNoticedAtAnyScale) {
  for (const double gap : {1e-3, 2e-16}) {
    const auto scale = [](Index i) { return std::ldexp(1.0, static_cast<int>(i % 7) * 40); };
    const Held<double> a(Dense(300, 300,
                               [&](Index i, Index j) {
                                 const bool is_pair = i + j == 290 && (i == 10 || j == 10);
                                 return (i == j ? 1 : (is_pair ? 1 - gap : 0)) * scale(i) * scale(j);
                               }),
                         false, on_gpu());
    for (const Index tile : {100, 300}) {
      const std::vector<std::string> warnings = Cholesky(a.borrow(tile)).report().warnings;
      const auto is_about_it = [](const std::string& text) { return text.find("singular") != std::string::npos; };
      EXPECT_EQ(std::ranges::any_of(warnings, is_about_it), gap < 1e-10);
    }
  }
}

TEST_P(Arrays, ABadViewIsRefused) {
  const Held<double> a(identity(4), false, on_gpu());
  const Held<float> narrow(identity(4), false, on_gpu());
  const auto refuses = [&](const char* text, auto change) {
    ArrayView view = a.view();
    change(view);
    return fails(Error::Kind::input, text, [&] { a.borrow().copy_to(view); });
  };
  EXPECT_TRUE(refuses("the same shape", [](ArrayView& view) { view.cols = 3; }));
  EXPECT_TRUE(refuses("null pointer", [](ArrayView& view) { view.data = nullptr; }));
  EXPECT_TRUE(refuses("in one place", [](ArrayView& view) { view.col_stride = 3; }));
  EXPECT_TRUE(fails(Error::Kind::input, "leading dimension", [] { ArrayView::on_host<double>(nullptr, 4, 4, 3); }));
  EXPECT_TRUE(fails(Error::Kind::resources, "GPU 99",
                    [&] { Matrix::borrow(shared_runtime(), ConstArrayView::on_device(&padding, 1, 1, 1, 99)); }));
  if (!on_gpu()) return;
  EXPECT_TRUE(refuses("change its precision", [&](ArrayView& view) { view = narrow.view(); }));
  EXPECT_TRUE(refuses("given as one on the host", [](ArrayView& view) { view.device.reset(); }));
  std::vector<double> on_host(64);
  EXPECT_TRUE(refuses("not in the memory of GPU 0", [&](ArrayView& view) { view.data = on_host.data(); }));
}

TEST(Pools, AReusedSlabStillStartsAsZeros) {
  const Runtime& runtime = shared_runtime();
  for (int round = 0; round < 3; ++round) {
    Matrix::load(runtime, "gen:normal:600x600");
    const std::int64_t starts[601] = {};
    const Matrix zeros = Operator::sparse<double>(runtime, 600, 600, starts, nullptr, nullptr).dense();
    EXPECT_EQ(norm(Dense(zeros)), 0);
    const Matrix grid = Matrix::load(runtime, "gen:grid:30x20");
    EXPECT_NEAR(norm(Dense(grid)), std::sqrt(600 * 16 + 2 * (29 * 20 + 30 * 19)), 1e-9);
  }
}

}  // namespace
}  // namespace starla::test
