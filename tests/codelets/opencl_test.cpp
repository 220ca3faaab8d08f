// Each OpenCL body against its CPU body, on seeded shapes, in blocks of larger tiles.
#include <gtest/gtest.h>

#include <random>

#include "codelets/band/delayed_update.hpp"
#include "codelets/blas/gemm.hpp"
#include "codelets/blas/herk.hpp"
#include "codelets/blas/trmm.hpp"
#include "codelets/blas/trsm.hpp"
#include "codelets/cholesky/potrf.hpp"
#include "codelets/elementwise/add.hpp"
#include "codelets/elementwise/clear.hpp"
#include "codelets/elementwise/copy.hpp"
#include "codelets/elementwise/fill_triangle.hpp"
#include "codelets/opencl/opencl.hpp"

#ifdef STARLA_OPENCL

#include <CL/cl.h>

namespace starla::core::opencl_test {

/// One for all tests, since CLBlast compiles for each context.
Opencl* shared_device() {
  static Opencl* const device = []() -> Opencl* {
    const OpenclDevices found = find_opencl_devices(true);
    if (found.ids.empty() || !found.has_fp64) return nullptr;
    cl_context context = clCreateContext(nullptr, 1, found.ids.data(), nullptr, nullptr, nullptr);
    auto* const made = new Opencl(clCreateCommandQueue(context, found.ids[0], 0, nullptr));
    constexpr Index bytes = Index{5} << 20;
    made->set_workspace(static_cast<std::byte*>(made->allocate(bytes)), bytes);
    return made;
  }();
  return device;
}

template <class T> class OpenclBody : public testing::Test {
 protected:
  /// With a margin that no body may touch.
  struct Operand {
    View<T> in(void* tile) const { return View<T>{static_cast<T*>(tile), 0, 0, shape.rows + 3}.block({2, 1}, shape); }

    Shape shape;
    std::vector<T> tile;
  };

  void SetUp() override {
    if (shared_device() == nullptr) GTEST_SKIP() << "needs an OpenCL device with FP64";
  }

  Index size(Index most = 200) { return std::uniform_int_distribution<Index>(1, most)(engine_); }
  Operand random(Shape shape) {
    Operand a{shape, std::vector<T>((shape.rows + 3) * (shape.cols + 2))};
    for (T& entry : a.tile) entry = std::uniform_real_distribution<T>(-1, 1)(engine_);
    return a;
  }
  /// What is not to be read.
  Operand undefined(Shape shape) {
    Operand a = random(shape);
    for_each_entry(Cpu{}, shape, [&](Index i, Index j) { a.in(a.tile.data())(i, j) = NAN; });
    return a;
  }
  Operand triangular(Index order, Triangle t) {
    Operand a = random({order, order});
    for_each_entry(Cpu{}, a.shape, [&](Index i, Index j) {
      T& entry = a.in(a.tile.data())(i, j);
      const bool is_unread = i == j ? t.diag == Diag::unit : (i < j) == (t.uplo == Uplo::lower);
      entry = is_unread ? NAN : (i == j ? 2 + entry : entry / static_cast<T>(order));
    });
    return a;
  }

  /// Of all operands. Only an input may hold NaN.
  template <class Codelet, class... Operands> void compare(const Codelet& codelet, const Operands&... operands) {
    compare_as(codelet, &Codelet::cpu, std::index_sequence_for<Operands...>{}, {operands...});
  }

 private:
  template <class Parameter> static Parameter as(View<typename Parameter::Element> view) { return Parameter{view}; }

  template <class Codelet, class... Parameters, std::size_t... k>
  void compare_as(const Codelet& codelet, void (Codelet::* /*signature*/)(Parameters...) const,
                  std::index_sequence<k...> /*numbers*/, std::vector<Operand> operands) {
    Opencl& device = *shared_device();
    std::vector<void*> copies;
    for (const Operand& operand : operands) {
      const std::size_t bytes = operand.tile.size() * sizeof(T);
      copies.push_back(device.allocate(static_cast<Index>(bytes)));
      device.write(operand.tile.data(), copies.back(), static_cast<Index>(bytes));
    }
    codelet.opencl(device, as<Parameters>(operands[k].in(copies[k]))...);
    codelet.cpu(as<Parameters>(operands[k].in(operands[k].tile.data()))...);
    constexpr std::array is_input{std::is_const_v<typename Parameters::Element>...};
    const auto depth = static_cast<T>(operands[0].shape.rows + operands[0].shape.cols);
    for (std::size_t number = 0; number < operands.size(); ++number) {
      const std::vector<T>& expected = operands[number].tile;
      std::vector<T> found(expected.size());
      device.read(copies[number], found.data(), std::ssize(found) * Index{sizeof(T)});
      device.release(copies[number]);
      for (std::size_t at = 0; at < found.size(); ++at) {
        if (is_input[number] && std::isnan(found[at]) && std::isnan(expected[at])) continue;
        ASSERT_NEAR(found[at], expected[at], 4 * depth * epsilon<T>)
            << Codelet::name << ", operand " << number << ", entry " << at;
      }
    }
  }

  std::mt19937 engine_{22};  // NOLINT(bugprone-random-generator-seed)
};

/// These two clear the triangle that their codelets leave undefined.
template <class T> struct HerkTriangle {
  Herk<T> codelet;
  Part part;

  static constexpr auto name = "herk";
  void cpu(In<T> a, InOut<T> c) const {
    codelet.cpu(a, c);
    FillTriangle<T>{part}.cpu(c);
  }
  void opencl(Opencl& device, In<T> a, InOut<T> c) const {
    codelet.opencl(device, a, c);
    FillTriangle<T>{part}.opencl(device, c);
  }
};

template <class T> struct PotrfTriangle {
  DiagonalStatistics *on_cpu, *on_device;

  static constexpr auto name = "potrf";
  void cpu(InOut<T> a) const {
    Potrf<T>{7}.cpu(a, {{on_cpu}});
    FillTriangle<T>{Part::lower}.cpu(a);
  }
  void opencl(Opencl& device, InOut<T> a) const {
    Opencl::Workspace workspace(device);
    const View<DiagonalStatistics> pivots = workspace.take<DiagonalStatistics>(1, 1);
    Potrf<T>{7}.opencl(device, a, {pivots});
    device.read(pivots.data, on_device, sizeof *on_device);
    FillTriangle<T>{Part::lower}.opencl(device, a);
  }
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(OpenclBody, Precisions);
constexpr Op both_ops[] = {Op::none, Op::adjoint};

TYPED_TEST(OpenclBody, Gemm) {
  for (const Op op_a : both_ops) {
    for (const Op op_b : both_ops) {
      for (const Index k : {Index{0}, this->size(), 256 + this->size()}) {
        const Shape c{this->size(), this->size()};
        const auto a = this->random(Shape{c.rows, k}.under(op_a));
        const auto b = this->random(Shape{k, c.cols}.under(op_b));
        this->compare(Gemm<TypeParam>{{op_a, op_b, -0.5, 2}}, a, b, this->random(c));
        this->compare(Gemm<TypeParam>{{op_a, op_b, 1, 0}}, a, b, this->undefined(c));
      }
    }
  }
}

TYPED_TEST(OpenclBody, GemmBeyondTheWorkspace) {
  this->compare(Gemm<TypeParam>{{.op_a = Op::adjoint, .beta = 0}}, this->random({1500, 1000}),
                this->random({1500, 1100}), this->undefined({1000, 1100}));
}

TYPED_TEST(OpenclBody, Triangles) {
  using T = TypeParam;
  for (const Uplo uplo : {Uplo::lower, Uplo::upper}) {
    for (const Op op : both_ops) {
      const Index n = 100 + this->size();
      const Part part = uplo == Uplo::lower ? Part::lower : Part::upper;
      this->compare(HerkTriangle<T>{{uplo, op, -1}, part}, this->random(Shape{n, this->size()}.under(op)),
                    this->random({n, n}));
      for (const Side side : {Side::left, Side::right}) {
        for (const Diag diag : {Diag::non_unit, Diag::unit}) {
          const Triangle t{uplo, op, diag};
          const auto a = this->triangular(this->size(), t);
          const auto b =
              this->random(Shape{a.shape.rows, this->size()}.under(side == Side::left ? Op::none : Op::adjoint));
          this->compare(Trsm<T>{side, t}, a, b);
          this->compare(Trmm<T>{side, t, -2}, a, b);
        }
      }
    }
  }
}

TYPED_TEST(OpenclBody, TrsmAtTheEdgesOfItsBlocks) {
  const Triangle t{.op = Op::adjoint};
  for (const Shape b : {Shape{1, 1}, {16, 16}, {17, 17}, {15, 64}, {33, 65}, {3, 1024}, {20, 1030}})
    this->compare(Trsm<TypeParam>{Side::right, t}, this->triangular(b.cols, t), this->random(b));
}

TYPED_TEST(OpenclBody, Potrf) {
  for (const Index n : {1, 64, 65, 201}) {
    DiagonalStatistics expected;
    DiagonalStatistics found;
    this->compare(PotrfTriangle<TypeParam>{&expected, &found}, this->triangular(n, {}));
    EXPECT_EQ(found.first_failure, DiagonalStatistics::none);
    EXPECT_NEAR(found.log_sum, expected.log_sum, 10 * n * epsilon<TypeParam>);
  }
}

TYPED_TEST(OpenclBody, Entrywise) {
  using T = TypeParam;
  for (const Part part : {Part::all, Part::lower, Part::unit_lower, Part::upper, Part::hermitian}) {
    const Index n = this->size();
    const Shape shape{n, part == Part::hermitian ? n : this->size()};
    for (const Op op : both_ops)
      this->compare(Copy<T>{{op, part}}, this->random(shape), this->undefined(shape.under(op)));
    this->compare(FillTriangle<T>{part}, this->random(shape));
    this->compare(Clear<T>{}, this->undefined(shape));
    this->compare(Add<T>{{3, -1}}, this->random(shape), this->random(shape));
    this->compare(Add<T>{{3, 0}}, this->random(shape), this->undefined(shape));
  }
}

TYPED_TEST(OpenclBody, StripProduct) {
  using Product = StripProduct<TypeParam>;
  const auto strip = this->random({150, 40});
  this->compare(Product{Op::none, false, 7, false}, strip, this->random({60, 9}), this->random({150, 9}));
  this->compare(Product{Op::adjoint, false, 7, true}, strip, this->random({150, 9}), this->undefined({60, 9}));
  this->compare(Product{Op::none, true, 20, true}, strip, this->random({170, 9}), this->undefined({170, 9}));
}

TYPED_TEST(OpenclBody, Panels) {
  using T = TypeParam;
  for (const Shape shape : {Shape{1, 1}, {64, 64}, {70, 9}, {300, 150}, {20000, 3}}) {
    const Shape square{shape.cols, shape.cols};
    auto panel = this->random(shape);
    set(Cpu{}, panel.in(panel.tile.data()).col_range(0, shape.rows == 70 ? 1 : 0));
    this->compare(PanelQr<T>{}, panel, this->undefined(square), this->undefined(square));
  }
  this->compare(UpdatedPanelQr<T>{20}, this->random({150, 20}), this->random({150, 7}), this->random({20, 7}),
                this->undefined({20, 20}), this->undefined({20, 20}), this->undefined({130, 20}));
}

TYPED_TEST(OpenclBody, DelayedFactors) {
  using T = TypeParam;
  for (const Index used : {0, 18}) {
    this->compare(DelayedProduct<T>{}, this->random({150, used}), this->random({90, used}), this->random({150, 9}),
                  this->undefined({90, 9}));
  }
  const auto v = this->random({150, 9});
  this->compare(DelayUpdate<T>{false}, v, this->random({150, 9}), this->random({90, 9}), this->random({90, 9}),
                this->undefined({150, 9}), this->undefined({90, 9}));
  this->compare(DelayUpdate<T>{true}, v, this->random({150, 9}), this->random({150, 9}), this->random({150, 9}),
                this->undefined({150, 18}), this->undefined({150, 18}));
}

}  // namespace starla::core::opencl_test

#else

TEST(OpenclBody, All) { GTEST_SKIP() << "needs a build with OpenCL"; }

#endif
