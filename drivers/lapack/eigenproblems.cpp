#include "drivers/lapack/call.hpp"

namespace starla::lapack {
namespace {

void require_divide_and_conquer_workspaces(const Call& call, int k, std::int64_t n, bool vectors) {
  const bool is_trivial = n == 1;
  const std::int64_t integers = vectors && !is_trivial ? 3 + 5 * n : 1;
  if (!call.is_complex()) return call.require_workspaces(k, {vectors ? 1 + 6 * n + 2 * n * n : 2 * n + 1, integers});
  call.require_workspaces(
      k, {vectors ? 2 * n + n * n : n + 1, vectors && !is_trivial ? 1 + 5 * n + 2 * n * n : n, integers});
}

Staged staged_vectors(const Eigh& found) { return found.vectors ? Staged(*found.vectors) : Staged(); }

}  // namespace

// The query of the workspaces has set `info` to 0.

void syev(const Call& call) {
  const bool vectors = call.letter(0, "NV") == 'V';
  const Uplo uplo = call.uplo(1);
  const std::int64_t n = call.integer(2);
  const ArrayView a = call.array(3, n, n);
  if (call.stem().ends_with('d'))
    require_divide_and_conquer_workspaces(call, 6, n, vectors);
  else
    call.require_workspaces(6, {(call.is_complex() ? 2 : 3) * n - 1});
  const Eigh found = eigh(hermitian_from(uplo, call.matrix(a)), {.vectors = vectors});
  if (vectors) staged_vectors(found).write(a);
  call.set_reals(5, found.values);
}

void syevr(const Call& call) {
  EighOptions wanted{.vectors = call.letter(0, "NV") == 'V'};
  const char range = call.letter(1, "AVI");
  const Uplo uplo = call.uplo(2);
  const std::int64_t n = call.integer(3);
  const ArrayView a = call.array(4, n, n);
  ArrayView z = call.array(13, wanted.vectors ? n : 1, 0);
  if (range == 'V') {
    wanted.subset_by_value = {call.real(6), call.real(7)};
    require(call.real(6) < call.real(7));
  } else if (range == 'I') {
    wanted.subset_by_index = {call.integer(8) - 1, call.integer(9) - 1};
    require(1 <= call.integer(8) && call.integer(8) <= call.integer(9) && call.integer(9) <= n);
  }
  call.is_complex() ? call.require_workspaces(16, {2 * n, 24 * n, 10 * n})
                    : call.require_workspaces(16, {26 * n, 10 * n});
  const Eigh found = eigh(hermitian_from(uplo, call.matrix(a)), wanted);
  z.cols = wanted.vectors ? std::ssize(found.values) : 0;
  staged_vectors(found).write(z);
  call.set_integer(11, std::ssize(found.values));
  call.set_reals(12, found.values);
  // LAPACK has the supports of the vectors only for all of them.
  for (std::int64_t k = 0; k < 2 * n && z.cols == n; ++k) call.set_integer(15, k % 2 == 0 ? 1 : n, k);
}

void sygvd(const Call& call) {
  require(call.integer(0) == 1);  // A·x = λ·B·x
  const bool vectors = call.letter(1, "NV") == 'V';
  const Uplo uplo = call.uplo(2);
  const std::int64_t n = call.integer(3);
  const ArrayView a = call.array(4, n, n);
  const ArrayView b = call.array(6, n, n);
  require_divide_and_conquer_workspaces(call, 9, n, vectors);
  const Staged factor(Cholesky(hermitian_from(uplo, call.matrix(b))).lower());
  const Eigh found =
      eigh(hermitian_from(uplo, call.matrix(a)), hermitian_from(uplo, call.matrix(b)), {.vectors = vectors});
  if (vectors) staged_vectors(found).write(a);
  factor.write_triangle(uplo, b);
  call.set_reals(8, found.values);
}

}  // namespace starla::lapack
