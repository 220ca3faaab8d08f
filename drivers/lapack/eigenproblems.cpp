#include "drivers/lapack/call.hpp"

namespace starla::lapack {
namespace {

/// Of the drivers for all eigenpairs: by divide and conquer if the name ends in d, and otherwise by the QR iteration.
void require_workspaces_for_all(const Call& call, int k, std::int64_t n, bool vectors) {
  if (!call.stem().ends_with('d')) return call.require_workspaces(k, {(call.is_complex() ? 2 : 3) * n - 1});
  const bool is_trivial = n == 1;
  const std::int64_t integers = vectors && !is_trivial ? 3 + 5 * n : 1;
  if (!call.is_complex()) return call.require_workspaces(k, {vectors ? 1 + 6 * n + 2 * n * n : 2 * n + 1, integers});
  call.require_workspaces(
      k, {vectors ? 2 * n + n * n : n + 1, vectors && !is_trivial ? 1 + 5 * n + 2 * n * n : n, integers});
}

Staged staged_vectors(const Eigh& found) { return found.vectors ? Staged(*found.vectors) : Staged(); }

/// The arguments of a driver that selects eigenpairs. RANGE follows JOBZ, and VL, VU, IL, IU, ABSTOL, M, W, Z and LDZ
/// stand together from the place `vl` on.
class Selection {
 public:
  Selection(const Call& call, int jobz, int vl, std::int64_t n) : call_(call), vl_(vl) {
    wanted_.vectors = call.letter(jobz, "NV") == 'V';
    z_ = call.array(vl + 7, wanted_.vectors ? n : 1, 0);
    const char range = call.letter(jobz + 1, "AVI");
    if (range == 'V') {
      wanted_.subset_by_value = {call.real(vl), call.real(vl + 1)};
      require(call.real(vl) < call.real(vl + 1));
    } else if (range == 'I') {
      const std::int64_t first = call.integer(vl + 2);
      const std::int64_t last = call.integer(vl + 3);
      wanted_.subset_by_index = {first - 1, last - 1};
      require(1 <= first && first <= last && last <= n);
    }
  }

  const EighOptions& wanted() const { return wanted_; }
  /// The place after LDZ.
  int end() const { return vl_ + 9; }

  /// Sets M, W and Z, and gives the number of vectors.
  std::int64_t write(const Eigh& found) {
    z_.cols = wanted_.vectors ? std::ssize(found.values) : 0;
    staged_vectors(found).write(z_);
    call_.set_integer(vl_ + 5, std::ssize(found.values));
    call_.set_reals(vl_ + 6, found.values);
    return z_.cols;
  }

  // These two are for the drivers whose names end in x, where WORK, LWORK, RWORK if any, IWORK and IFAIL follow.
  void require_workspace(std::int64_t n) const { call_.require_workspaces(end(), {(call_.is_complex() ? 2 : 8) * n}); }
  void write_with_ifail(const Eigh& found) {
    for (std::int64_t k = write(found); k > 0; --k) call_.set_integer(end() + (call_.is_complex() ? 4 : 3), 0, k - 1);
  }

 private:
  const Call& call_;
  int vl_;
  EighOptions wanted_;
  ArrayView z_;
};

/// The eigenpairs of A·x = λ·B·x, and the Cholesky factor that LAPACK leaves in the place of B.
std::pair<Eigh, Staged> solve_pencil(const Call& call, Uplo uplo, const ArrayView& a, const ArrayView& b,
                                     const EighOptions& wanted) {
  const Cholesky factor(hermitian_from(uplo, call.matrix(b)));
  return {eigh(hermitian_from(uplo, call.matrix(a)), factor, wanted), Staged(factor.lower())};
}

}  // namespace

// The query of the workspaces has set `info` to 0.

void syev(const Call& call) {
  const bool vectors = call.letter(0, "NV") == 'V';
  const Uplo uplo = call.uplo(1);
  const std::int64_t n = call.integer(2);
  const ArrayView a = call.array(3, n, n);
  require_workspaces_for_all(call, 6, n, vectors);
  const Eigh found = eigh(hermitian_from(uplo, call.matrix(a)), {.vectors = vectors});
  if (vectors) staged_vectors(found).write(a);
  call.set_reals(5, found.values);
}

void syevr(const Call& call) {
  const Uplo uplo = call.uplo(2);
  const std::int64_t n = call.integer(3);
  const ArrayView a = call.array(4, n, n);
  Selection selection(call, 0, 6, n);
  call.is_complex() ? call.require_workspaces(16, {2 * n, 24 * n, 10 * n})
                    : call.require_workspaces(16, {26 * n, 10 * n});
  const std::int64_t vectors = selection.write(eigh(hermitian_from(uplo, call.matrix(a)), selection.wanted()));
  // LAPACK has the supports of the vectors only for all of them.
  for (std::int64_t k = 0; k < 2 * n && vectors == n; ++k) call.set_integer(15, k % 2 == 0 ? 1 : n, k);
}

void syevx(const Call& call) {
  const Uplo uplo = call.uplo(2);
  const std::int64_t n = call.integer(3);
  const ArrayView a = call.array(4, n, n);
  Selection selection(call, 0, 6, n);
  selection.require_workspace(n);
  selection.write_with_ifail(eigh(hermitian_from(uplo, call.matrix(a)), selection.wanted()));
}

void sygv(const Call& call) {
  require(call.integer(0) == 1);  // A·x = λ·B·x
  const bool vectors = call.letter(1, "NV") == 'V';
  const Uplo uplo = call.uplo(2);
  const std::int64_t n = call.integer(3);
  const ArrayView a = call.array(4, n, n);
  const ArrayView b = call.array(6, n, n);
  require_workspaces_for_all(call, 9, n, vectors);
  const auto [found, factor] = solve_pencil(call, uplo, a, b, {.vectors = vectors});
  if (vectors) staged_vectors(found).write(a);
  factor.write_triangle(uplo, b);
  call.set_reals(8, found.values);
}

void sygvx(const Call& call) {
  require(call.integer(0) == 1);
  const Uplo uplo = call.uplo(3);
  const std::int64_t n = call.integer(4);
  const ArrayView a = call.array(5, n, n);
  const ArrayView b = call.array(7, n, n);
  Selection selection(call, 1, 9, n);
  selection.require_workspace(n);
  const auto [found, factor] = solve_pencil(call, uplo, a, b, selection.wanted());
  selection.write_with_ifail(found);
  factor.write_triangle(uplo, b);
}

}  // namespace starla::lapack
