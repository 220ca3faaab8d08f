// Makes operators of entries, and of the user's functions.
#include "drivers/api/agreement.hpp"
#include "drivers/api/operator_internals.hpp"
#include "drivers/io/compressed_rows.hpp"
#include "drivers/io/sparse_input.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/sparse.hpp"
#include "graphs/operators/user.hpp"

namespace starla {
namespace {

using core::Index;
using namespace detail;

template <class T> struct CoreOf { using Type = T; };
template <class R> struct CoreOf<std::complex<R>> { using Type = core::Complex<R>; };

template <class T>
core::OperatorPtr<T> sparse_from(const io::Source& source, Precision stored, std::optional<Index> tile) {
  if (tile) core::require_sensible_tiles(source.shape, *tile, 0);
  core::Csr<T> csr = io::read_csr<T>(source, stored);
  const core::Norms entries = csr.norms();
  require_finite(entries, source.name, stored);
  const bool hermitian = csr.is_nearly_hermitian(entries.squares.root());
  return core::sparse_operator(std::move(csr), hermitian, tile);
}

void require_size(Index rows, Index cols) {
  require(rows >= 0 && cols >= 0, "a {}x{} operator has a negative size", rows, cols);
}

}  // namespace

Operator Internals::load_sparse(const Owner& runtime, const io::Source& source, const MatrixOptions& options) {
  return call(runtime, [&] {
    const Precision stored = precision_for(source, options);
    return io::with_arithmetic_type(
        stored, [&]<class T>(T) { return wrap(runtime, sparse_from<T>(source, stored, options.tile), source.name); });
  });
}

Operator Operator::load(const Runtime& runtime, const std::string& input, const MatrixOptions& options) {
  return Operator(Internals::unread(Internals::of(runtime), open(runtime, input, options), options));
}

Operator::Operator(Matrix dense) {
  auto& data = Internals::of(dense);
  if (data.is_sparse()) {
    *this = Internals::load_sparse(data.runtime, *data.unread, {dense.precision(), data.given_tile});
    return;
  }
  call(Operands(dense), [&] {
    widen_16_bits(dense);
    io::with_arithmetic_type(dense.precision(), [&]<class T>(T) {
      const bool is_square = dense.rows() == dense.cols();
      if (!data.unread) retile(dense, core::operator_tiling(shape_of(dense), sizeof(T), data.given_tile));
      const core::SymmetryNorms found =
          validate(dense, core::operator_tiling, is_square ? core::Intake::pairs : core::Intake::entries);
      const core::Kind kind = core::kind_of_entries(tiles_of<T>(dense), found);
      data_ = std::make_shared<Data>(data.runtime, core::dense_operator(tiles_of<T>(dense), kind), data.name,
                                     data.location);
    });
  });
}

template <class T>
Operator Operator::sparse(const Runtime& runtime, std::int64_t rows, std::int64_t cols, const std::int64_t* row_starts,
                          const std::int64_t* columns, const T* values, const MatrixOptions& options) {
  require_size(rows, cols);
  return call(Internals::of(runtime), [&] {
    io::CompressedRows<T> source({rows, cols}, row_starts, columns, values);
    if (row_starts[rows] > 0 && values == nullptr) throw std::invalid_argument("the values are a null pointer");
    source.precision = io::precision_for<typename CoreOf<T>::Type>;
    require_same<io::Source>(Internals::of(runtime), source, source.name);
    return Internals::load_sparse(Internals::of(runtime), source, options);
  });
}

template <class T>
Operator Operator::of(const Runtime& runtime, std::int64_t rows, std::int64_t cols, Products<T> products) {
  using Core = typename CoreOf<T>::Type;
  require_size(rows, cols);
  Operands operands(runtime);
  if (products.cuda && products.device) operands.location.devices = {*products.device};
  return call(operands, [&] {
    if (!products.cpu && !products.cuda)
      throw std::invalid_argument("the operator has neither a cpu nor a cuda function");
    if (products.hermitian && rows != cols)
      throw std::invalid_argument(fmt::format("a {}x{} operator cannot be Hermitian", rows, cols));
    if (!products.cpu && !core::has_full_gpus())
      throw core::ResourceError("the operator has only a cuda function, and no such worker is in use");
    std::optional<int> gpu;
    if (products.cuda && core::has_full_gpus()) {
      const int own = core::job().device().value_or(0);
      const int device = core::job().ranks().rank() == 0 ? products.device.value_or(own) : own;
      core::job().guard([&] { gpu = core::job().gpu_with(device, "the operator"); });
      operands.location.devices = {device};
      core::job().wait();
    }
    const auto adapted =
        [](std::function<void(const Multiplication<T>&)> multiply) -> typename core::UserProducts<Core>::Function {
      if (!multiply) return nullptr;
      return [multiply = std::move(multiply)](core::Op op, core::In<Core> x, core::View<Core> y, CUstream_st* stream) {
        multiply({reinterpret_cast<const T*>(x.data), reinterpret_cast<T*>(y.data), x.cols, x.ld, y.ld,
                  op == core::Op::adjoint, stream});
      };
    };
    const core::OperatorPtr<Core> user = std::make_shared<core::UserOperator<Core>>(
        core::Shape{rows, cols}, products.hermitian,
        core::UserProducts<Core>{adapted(std::move(products.cpu)), adapted(std::move(products.cuda)), gpu});
    return operator_of<Core>(operands, user);
  });
}

#define INSTANTIATE(T)                                                                                   \
  template Operator Operator::sparse(const Runtime&, Index, Index, const Index*, const Index*, const T*, \
                                     const MatrixOptions&);                                              \
  template Operator Operator::of(const Runtime&, Index, Index, Products<T>);
INSTANTIATE(float)
INSTANTIATE(double)
INSTANTIATE(std::complex<float>)
INSTANTIATE(std::complex<double>)

}  // namespace starla
