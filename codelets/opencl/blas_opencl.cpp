// The dense kernels on OpenCL: CLBlast's GEMM, and recursions down to the leaves in kernels.cl.
#include <clblast.h>

#include "codelets/backend/triangular.hpp"
#include "codelets/opencl/opencl.hpp"
#include "codelets/opencl/status.hpp"

namespace starla::core {
namespace {

constexpr Index largest_opencl_leaf = 64;

template <class T> Strided<const T> under(Op op, In<T> a) {
  return op == Op::none ? strided(a) : strided(a).transposed();
}

template <class T> View<T> rows_under(Op op, View<T> a, Index first, Index count) {
  return op == Op::none ? a.row_range(first, count) : a.col_range(first, count);
}

/// Halves the longest side of a product, so that the copies which CLBlast packs fit the workspace.
template <class T> void gemm_in_halves(Opencl& device, Product product, In<T> a, In<T> b, View<T> c) {
  const Index depth = a.shape().under(product.op_a).cols;
  const Index longest = std::max({c.rows, c.cols, depth});
  const Index half = longest > 256 ? round_up(longest / 2, 128) : longest / 2;
  for (const auto& [first, count] : {std::pair(Index{0}, half), {half, longest - half}}) {
    if (longest == c.rows) {
      gemm<T, T>(device, product, rows_under(product.op_a, a, first, count), b, c.row_range(first, count));
    } else if (longest == c.cols) {
      gemm<T, T>(device, product, a, rows_under(opposite(product.op_b), b, first, count), c.col_range(first, count));
    } else {
      gemm<T, T>(device, product, rows_under(opposite(product.op_a), a, first, count),
                 rows_under(product.op_b, b, first, count), c);
      product.beta = 1;
    }
  }
}

/// A kernel for an upper triangle on the right of B serves all cases.
template <class T>
void launch_triangular(Opencl& device, const char* kernel, Index items_a_row, Side side, Triangle t, In<T> a, In<T> b,
                       std::initializer_list<double> scalars) {
  if (a.rows == 0) return;
  const Op turn = side == Side::left ? Op::adjoint : Op::none;
  Strided<const T> u = under<T>(t.under(turn).op, a);
  Strided<const T> x = under<T>(turn, b);
  if (t.under(turn).acts_as_lower()) {
    u = {&u(a.rows - 1, a.rows - 1), -u.row_step, -u.col_step};
    x = {&x(0, a.rows - 1), x.row_step, -x.col_step};
  }
  const Index rows = b.shape().under(turn).rows;
  device.launch<T>(kernel, {items_a_row * rows, 1}, {u, x},
                   {static_cast<int>(rows), static_cast<int>(a.rows), t.diag == Diag::unit ? 1 : 0}, scalars);
}

}  // namespace

template <class From, class To> void copy(Opencl& device, In<From> from, View<To> to, Transfer how) {
  device.launch<To>("lacpy", to.shape(), {under<From>(how.op, from), strided(to)},
                    {static_cast<int>(how.part), how.op == Op::none ? 0 : 1});
}

template <class T> void set(Opencl& device, View<T> a, float diagonal) {
  device.launch<T>("laset", a.shape(), {strided(a)}, {}, {diagonal});
}

template <class T> void geadd(Opencl& device, double alpha, In<T> x, double beta, View<T> y) {
  device.launch<T>("geadd", y.shape(), {strided(x), strided(y)}, {}, {alpha, beta});
}

template <class T, class C> void gemm(Opencl& device, const Product& product, In<T> a, In<T> b, View<C> c) {
  if (product.batch.count != 1) {
    Product one = product;
    one.batch = {};
    for (Index k = 0; k < product.batch.count; ++k) {
      gemm<T, C>(device, one, a, b, c);
      a.data += product.batch.stride_a;
      b.data += product.batch.stride_b;
      c.data += product.batch.stride_c;
    }
    return;
  }
  const Index depth = a.shape().under(product.op_a).cols;
  if (c.shape().size() == 0) return;
  if (depth == 0) return product.beta == 0 ? set(device, c) : geadd<T>(device, product.beta.re, c, 0, c);

  using clblast::Transpose;
  const auto transpose = [](Op op) { return op == Op::none ? Transpose::kNo : Transpose::kYes; };
  const OpenclAddress at_a(a.data);
  const OpenclAddress at_b(b.data);
  const OpenclAddress at_c(c.data);
  cl_command_queue queue = device.queue();
  std::size_t packed_bytes = 0;
  check_opencl(static_cast<cl_int>(clblast::GemmTempBufferSize<T>(
                   clblast::Layout::kColMajor, transpose(product.op_a), transpose(product.op_b), c.rows, c.cols, depth,
                   at_a.offset / sizeof(T), a.ld, at_b.offset / sizeof(T), b.ld, at_c.offset / sizeof(T), c.ld, &queue,
                   packed_bytes)),
               "CLBlast's GemmTempBufferSize");
  if (static_cast<Index>(packed_bytes) > device.workspace().rows && std::max({c.rows, c.cols, depth}) > 1)
    return gemm_in_halves<T>(device, product, a, b, c);
  check_opencl(static_cast<cl_int>(clblast::Gemm<T>(
                   clblast::Layout::kColMajor, transpose(product.op_a), transpose(product.op_b), c.rows, c.cols, depth,
                   static_cast<T>(product.alpha.re), at_a.buffer, at_a.offset / sizeof(T), a.ld, at_b.buffer,
                   at_b.offset / sizeof(T), b.ld, static_cast<T>(product.beta.re), at_c.buffer, at_c.offset / sizeof(T),
                   c.ld, &queue, nullptr, OpenclAddress(device.workspace().data).buffer)),
               "CLBlast's Gemm");
}

// CLBlast's GEMM is so much faster on one large block than on several small ones that it takes both triangles.
template <class T> void herk(Opencl& device, Uplo /*uplo*/, Op op, double alpha, In<T> a, View<T> c) {
  gemm<T, T>(device, {.op_a = op, .op_b = opposite(op), .alpha = alpha}, a, a, c);
}

template <class T> void potrf(Opencl& device, View<T> a) {
  if (a.rows <= largest_opencl_leaf) return device.launch<T>("potf2", {a.rows, 1}, {strided(a)}, {});
  const Halves h(a);
  potrf(device, h.top);
  trsm<T>(device, Side::right, {.op = Op::adjoint}, h.top, h.beside);
  herk<T>(device, Uplo::lower, Op::none, -1, h.beside, h.bottom);
  potrf(device, h.bottom);
}

template <class T> void leaf::trsm(Opencl& device, Side side, Triangle t, In<T> a, View<T> b) {
  launch_triangular<T>(device, "trsm", 4, side, t, a, b, {});
}

template <class T> void leaf::trmm(Opencl& device, Side side, Triangle t, double alpha, In<T> a, View<T> b) {
  if (a.rows <= largest_opencl_leaf) return launch_triangular<T>(device, "trmm", 1, side, t, a, b, {alpha});
  const HalvedProduct<T> h(side, t, a, b);
  leaf::trmm<T>(device, side, t, alpha, h.target.a, h.target.b);
  h.add_to_target(device, alpha);
  leaf::trmm<T>(device, side, t, alpha, h.source.a, h.source.b);
}

#define INSTANTIATE(T)                                                      \
  template void copy<T, T>(Opencl&, In<T>, View<T>, Transfer);              \
  template void set<T>(Opencl&, View<T>, float);                            \
  template void geadd<T>(Opencl&, double, In<T>, double, View<T>);          \
  template void gemm<T, T>(Opencl&, const Product&, In<T>, In<T>, View<T>); \
  template void herk<T>(Opencl&, Uplo, Op, double, In<T>, View<T>);         \
  template void potrf<T>(Opencl&, View<T>);                                 \
  template void leaf::trsm<T>(Opencl&, Side, Triangle, In<T>, View<T>);     \
  template void leaf::trmm<T>(Opencl&, Side, Triangle, double, In<T>, View<T>);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace starla::core
