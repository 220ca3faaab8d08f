#include "graphs/operators/direct.hpp"

#include <fmt/format.h>

#include "graphs/base/entrywise.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/cholesky/cholesky.hpp"
#include "graphs/cholesky/singularity.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/operators/forwarding.hpp"
#include "graphs/operators/lu.hpp"
#include "graphs/operators/qr.hpp"
#include "tasks/sum.hpp"

namespace starla::core {
namespace {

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
    if (!has_room_for_direct(*this)) return this->inner()->write_columns(op, first, y);
    if (!entries_) {
      const Matrix<T> inverse(l_.shape(), l_.tile_size());
      inverse.for_each_index([&](Index i, Index j) {
        if (i >= j) submit({}, Copy<T>{}, l_(i, j), inverse(i, j));
      });
      potri(inverse, Math::strict);
      fill_triangle(inverse, Part::hermitian);
      runtime().wait();  // so that an interrupt leaves nothing half done
      entries_ = dense_operator(inverse, Kind::hermitian);
    }
    entries_->write_columns(op, first, y);
  }

 private:
  Matrix<T> l_;
  mutable OperatorPtr<T> entries_;
};

/// An automatic request gets nothing unless A proves to be positive definite.
template <class T> std::optional<Factor<T>> by_cholesky(const Operator<T>& a, const Request& request) {
  const bool is_forced = request.solver == Solver::cholesky;
  const Matrix<T> l = dense_form(a);
  const SymmetryNorms found = symmetry_norms_of(l);
  require_finite_product(found.entries);
  if (!is_forced && a.kind() < Kind::semidefinite && !is_safely_hermitian<T>(found)) return std::nullopt;
  if (!a.is_hermitian() && !is_nearly_hermitian<T>(found)) {
    if (!is_forced) return std::nullopt;
    throw std::invalid_argument(
        fmt::format("Cholesky needs a Hermitian matrix, and the entry in row {}, column {} is {:.3g} away from that",
                    found.gaps.where.row + 1, found.gaps.where.col + 1, 2 * found.gaps.largest));
  }
  SingularityTest<T> test(l, request.seed);
  if (!a.is_hermitian() && !is_safely_hermitian<T>(found) && find_asymmetry(l, magnitudes(test.diagonal())))
    request.warn(uneven_triangles);
  const std::vector<Tile<DiagonalStatistics>> parts = potrf(l, request.math);
  test.start(l);
  const DiagonalStatistics pivots = read_sum(parts);
  if (pivots.first_failure != DiagonalStatistics::none) {
    if (!is_forced) return std::nullopt;
    throw Indefinite(fmt::format("pivot {} is not positive", pivots.first_failure + 1));
  }
  const double eigenvalue = test.smallest_eigenvalue();
  const bool is_lost = is_lost_in_rounding<T>(eigenvalue);
  request.note("cholesky");
  if (is_lost && !is_forced) require_no_lost_pivot<T>(test.diagonal(), diagonal_of(l));
  if (is_nearly_singular<T>(eigenvalue)) request.warn(nearly_singular_warning(eigenvalue));
  OperatorPtr<T> inverse = std::make_shared<CholeskyInverse<T>>(l, substitution(l));
  if (is_lost && is_forced) inverse = std::make_shared<Refusal<T>>(a.shape());
  return Factor<T>{inverse, [value = 2 * pivots.log_sum] { return LogDeterminant{value}; }};
}

}  // namespace

template <class T> bool has_room_for_direct(const Operator<T>& a) {
  return volume(a.rows(), a.cols(), sizeof(T)) <=
         volume(runtime().capacity().host_memory / 3, runtime().ranks().count());
}

template <class T> bool is_quick_to_factor(const Operator<T>& a) {
  if (!has_room_for_direct(a)) return false;
  const double order = has_full_gpus() ? 32768 : 8192;
  if (volume(a.rows(), a.cols(), a.cols()) <= order * order * order) return true;
  std::vector<Handle*> tiles;
  a.list_tiles(tiles);
  double bytes = 0;
  for (const Handle* tile : tiles) bytes += static_cast<double>(tile->layout().bytes());
  return 4 * bytes >= volume(a.rows(), a.cols(), sizeof(T));
}

template <class T> Factor<T> direct_factor(const Operator<T>& a, const Request& request) {
  if (request.solver == Solver::cholesky || (request.solver == Solver::automatic && acts_hermitian(a, request.seed))) {
    if (std::optional<Factor<T>> factor = by_cholesky(a, request)) return *factor;
  }
  if (request.solver != Solver::qr && a.is_square()) {
    if (std::optional<Factor<T>> factor = by_lu(a, request)) return *factor;
  }
  return by_qr(a, request);
}

#define INSTANTIATE(T)                                   \
  template bool is_quick_to_factor(const Operator<T>&);  \
  template bool has_room_for_direct(const Operator<T>&); \
  template Factor<T> direct_factor(const Operator<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
