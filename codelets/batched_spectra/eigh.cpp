#include "codelets/batched_spectra/eigh.hpp"

#include <numeric>

#include "codelets/batched_spectra/host.hpp"
#include "codelets/batched_spectra/jacobi.hpp"
#include "codelets/spectral/heevd.hpp"

namespace starla::core::batched {
namespace {

template <class T> bool has_faint_row(const Eigh<T>& eigh, In<T> a) {
  double largest = 0;
  double least_diagonal = INFINITY;
  for (Index j = 0; j < a.cols; ++j) {
    least_diagonal = std::min<double>(least_diagonal, std::fabs(real(a(j, j))));
    for (Index i = j; i < a.rows; ++i) largest = std::max(largest, size_of(a(i, j)));
  }
  if (least_diagonal * eigh.graded_range >= largest) return false;
  const auto scale = unit_scale<double>(largest);
  std::vector<double> squares(a.cols);
  for_each_entry(Cpu{}, a.shape(), [&](Index i, Index j) { squares[j] += abs_squared(widen(a(i, j)) * scale); });
  const double norm = std::sqrt(std::reduce(squares.begin(), squares.end()));
  for (Index j = 0; j < a.cols; ++j) {
    const bool is_zero = std::all_of(&a(0, j), &a(0, j) + a.rows, [](T entry) { return entry == 0; });
    if (!is_zero && eigh.is_faint(real(a(j, j)) * scale, squares[j], largest * scale, norm)) return true;
  }
  return false;
}

}  // namespace

template <class T>
void Eigh<T>::cpu(Verdict* verdicts, Stack<const T> a, Stack<Real<T>> values, Stack<T> vectors) const {
  constexpr Index largest_jacobi = 8;  // LAPACK is faster beyond it
  if (order <= largest_jacobi) return JacobiEigh<T>{order}.cpu(verdicts, a, values, vectors);
  HostMatrix<T> work(a.shape);
  HostMatrix<T> original(a.shape);
  HostMatrix<Real<T>> found({order, 1});
  const Heevd<T> heevd{vectors.shape.size() > 0};
  judge_members(
      verdicts, a.count, work.view(), [&](Index k) { return FromLower<T>{a[k]}; },
      [&](Index k) {
        if (has_faint_row<T>(*this, work.view())) return false;
        int info = 0;
        heevd.cpu({work.view()}, {found.view()}, {{&info, 1, 1, 1}}, {original.view()}, {});
        return info == 0 && write_finite<Real<T>>(found.view(), values, k) && write_finite<T>(work.view(), vectors, k);
      });
}

template <class T>
void JacobiEigh<T>::cpu(Verdict* verdicts, Stack<const T> a, Stack<Real<T>> values, Stack<T> vectors) const {
  run_jacobi(Cpu{}, verdicts, TwoSidedJacobi<T>{a, values, vectors});
}

#define INSTANTIATE(T)                                                                  \
  template void Eigh<T>::cpu(Verdict*, Stack<const T>, Stack<Real<T>>, Stack<T>) const; \
  template void JacobiEigh<T>::cpu(Verdict*, Stack<const T>, Stack<Real<T>>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
