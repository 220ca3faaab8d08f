// Each OpenCL body against its CPU body, on seeded shapes, in blocks of larger tiles.
#include <gtest/gtest.h>

#include <random>

#include "codelets/band/delayed_update.hpp"
#include "codelets/blas/gemm.hpp"
#include "codelets/blas/herk.hpp"
#include "codelets/blas/trmm.hpp"
#include "codelets/blas/trsm.hpp"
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

  /// The last operand is the result.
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
      clEnqueueWriteBuffer(device.queue(), OpenclAddress(copies.back()).buffer, CL_TRUE, 0, bytes, operand.tile.data(),
                           0, nullptr, nullptr);
    }
    codelet.opencl(device, as<Parameters>(operands[k].in(copies[k]))...);
    codelet.cpu(as<Parameters>(operands[k].in(operands[k].tile.data()))...);
    const std::vector<T>& expected = operands.back().tile;
    std::vector<T> found(expected.size());
    clEnqueueReadBuffer(device.queue(), OpenclAddress(copies.back()).buffer, CL_TRUE, 0, found.size() * sizeof(T),
                        found.data(), 0, nullptr, nullptr);
    for (void* const copy : copies) device.release(copy);
    const auto depth = static_cast<T>(operands[0].shape.rows + operands[0].shape.cols);
    for (std::size_t at = 0; at < found.size(); ++at)
      ASSERT_NEAR(found[at], expected[at], 4 * depth * epsilon<T>) << Codelet::name << ", entry " << at;
  }

  std::mt19937 engine_{22};  // NOLINT(bugprone-random-generator-seed)
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(OpenclBody, Precisions);
constexpr Op both_ops[] = {Op::none, Op::adjoint};

TYPED_TEST(OpenclBody, Gemm) {
  for (const Op op_a : both_ops) {
    for (const Op op_b : both_ops) {
      for (const Index k : {Index{0}, this->size()}) {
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
      this->compare(Herk<T>{uplo, op, -1, Math::strict}, this->random(Shape{n, this->size()}.under(op)),
                    this->random({n, n}));
      for (const Side side : {Side::left, Side::right}) {
        for (const Diag diag : {Diag::non_unit, Diag::unit}) {
          const Triangle t{uplo, op, diag};
          const auto a = this->triangular(this->size(), t);
          const auto b =
              this->random(Shape{a.shape.rows, this->size()}.under(side == Side::left ? Op::none : Op::adjoint));
          this->compare(Trsm<T>{side, t, Math::strict}, a, b);
          this->compare(Trmm<T>{side, t, -2, Math::strict}, a, b);
        }
      }
    }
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

}  // namespace starla::core::opencl_test

#else

TEST(OpenclBody, All) { GTEST_SKIP() << "needs a build with OpenCL"; }

#endif
