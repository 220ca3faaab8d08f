#include "graphs/operators/cholesky.hpp"

#include <fmt/format.h>

#include "graphs/base/entrywise.hpp"
#include "graphs/base/hermitian.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/factors/cholesky_factor.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/operators/forwarding.hpp"
#include "tasks/scopes.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

/// For a matrix of temporaries that must cross the bus. Those above the diagonal go on taking no memory.
template <class T> Matrix<T> with_lower_tiles_on_host(const Matrix<T>& outline) {
  std::vector<TileRequest> requests;
  outline.for_each_index([&](Index i, Index j) {
    if (i >= j)
      requests.push_back(
          {{i, j}, outline(i, j).shape(), sizeof(T), {outline(i, j).owner(), outline(i, j).handle().gpu()}});
  });
  const std::vector<std::shared_ptr<Handle>> handles = allocate_tiles(requests);
  auto next = handles.begin();
  return {outline.shape(), outline.tile_size(),
          [&](Index i, Index j) { return i >= j ? Tile<T>(*next++) : outline(i, j); }};
}

/// The tiles of A on and below the diagonal. The others must not be read.
template <class T> Matrix<T> lower_form(const Operator<T>& a) {
  require_possible(a.shape(), sizeof(T));
  Matrix<T> l = Matrix<T>::temporary(a.shape(), square_tiling(a.shape(), sizeof(T)));
  if (!GpuOnlyScope::has_room_for(static_cast<double>(lower_bytes(l)))) l = with_lower_tiles_on_host(l);
  write_dense(a, l, Part::lower);
  return l;
}

/// Stands for an inverse that would have no correct digit.
template <class T> class Refusal final : public Operator<T> {
 public:
  explicit Refusal(Shape shape) : Operator<T>({"refusal", shape}) {}

 private:
  void multiply(const Action& /*action*/, const Vectors<T>& /*x*/, const Vectors<T>& /*y*/) const override {
    throw Singular(nearly_singular, false);
  }
};

/// (L·Lᴴ)⁻¹. Its entries come from potri, which takes a third of the flops of substitution.
template <class T> class CholeskyInverse final : public ForwardingOperator<T> {
 public:
  CholeskyInverse(const Matrix<T>& l, const OperatorPtr<T>& forward)
      : ForwardingOperator<T>("cholesky-inverse", product<T>({adjoint(forward), forward})), l_(l) {}

  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    const Index room = job().capacity().host_memory / 3 * job().ranks().count();
    if (!lower_ && lower_bytes(l_) > std::max(room, room_on_gpus())) return this->inner()->write_columns(op, first, y);
    if (!lower_) lower_ = inverted();
    const TileCache cache(lower_bytes(l_), l_.tile_bytes());
    for (Index k = 0; k < y.blocks(); ++k) {
      const Region whole{y.rows_of(k), {first, first + y.cols()}};
      for (const Piece<T>& piece : pieces(*lower_, whole)) {
        const Op turn = piece.index.row >= piece.index.col ? Op::none : Op::adjoint;
        submit({}, Copy<T>{{.op = turn}}, block_at(*lower_, piece.region.under(turn)), cut(y[k], whole, piece.region));
      }
    }
  }
  double product_cost() const override { return 2 * volume(this->rows(), this->rows()); }
  std::optional<Numbers> diagonal(Index offset) const override {
    return lower_ && offset == 0 ? diagonal_of(*lower_) : this->inner()->diagonal(offset);
  }

 private:
  Matrix<T> inverted() const {
    Matrix<T> inverse = Matrix<T>::temporary(l_.shape(), l_.tile_size());
    if (all_gpus() > 0 && lower_bytes(l_) > room_on_gpus()) inverse = with_lower_tiles_on_host(inverse);
    const TileCache cache(2 * lower_bytes(l_), l_.tile_bytes());
    inverse.for_each_index([&](Index i, Index j) {
      if (i >= j) submit({}, Copy<T>{}, l_(i, j), inverse(i, j));
    });
    job().wait();  // which widens the window of tasks again
    potri(inverse);
    for (Index k = 0; k < inverse.tile_rows(); ++k) submit({}, FillTriangle<T>{Part::hermitian}, inverse(k, k));
    job().wait();  // so that an interrupt leaves nothing half done
    return inverse;
  }

  Matrix<T> l_;
  mutable std::optional<Matrix<T>> lower_;  ///< the tiles of the inverse on and below the diagonal
};

/// Whether the dense form of A is Hermitian enough for the request. It throws where one for Cholesky cannot be met.
template <class T> bool passes_as_hermitian(const Operator<T>& a, const SymmetryNorms& found, bool is_forced) {
  if (!is_forced) return is_safely_hermitian<T>(found) && (a.is_hermitian() || is_nearly_hermitian<T>(found));
  if (is_nearly_hermitian<T>(found)) return true;
  throw std::invalid_argument(
      fmt::format("Cholesky needs a Hermitian matrix, and the entry in row {}, column {} is {:.3g} away from that",
                  found.gaps.where.row + 1, found.gaps.where.col + 1, 2 * found.gaps.largest));
}

}  // namespace

template <class T> std::optional<Factor<T>> by_cholesky(const Operator<T>& a, const Request& request) {
  const bool is_forced = request.solver == Solver::cholesky;
  const bool is_trusted = a.kind() >= (is_forced ? Kind::hermitian : Kind::semidefinite);
  const Matrix<T> l = is_trusted ? lower_form(a) : dense_form(a);
  const SymmetryNorms found = is_trusted ? SymmetryNorms{norms_of(l, Part::lower)} : symmetry_norms_of(l);
  require_finite_product(found.entries);
  if (!is_trusted && !passes_as_hermitian(a, found, is_forced)) return std::nullopt;
  CholeskyFactor<T> factor(l, request.seed);
  if (!is_safely_hermitian<T>(found) && find_asymmetry(l, magnitudes(factor.diagonal())))
    request.warn(uneven_triangles);
  factor.start();
  factor.start_estimate();
  job().wait();
  if (const std::optional<Index> pivot = factor.failed_pivot()) {
    if (!is_forced) return std::nullopt;
    throw Indefinite(fmt::format("pivot {} is not positive", *pivot + 1));
  }
  request.note("cholesky");
  if (!is_forced) factor.require_nonsingular();
  Warnings warnings;
  factor.judge_condition(found.entries.squares.root(), warnings);
  for (const std::string& warning : warnings) request.warn(warning);
  OperatorPtr<T> inverse = std::make_shared<CholeskyInverse<T>>(l, substitution(l));
  if (is_forced && factor.is_lost_in_rounding()) inverse = std::make_shared<Refusal<T>>(a.shape());
  return Factor<T>{inverse, [value = factor.log_determinant()] { return LogDeterminant{value}; }};
}

#define INSTANTIATE(T) template std::optional<Factor<T>> by_cholesky(const Operator<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
