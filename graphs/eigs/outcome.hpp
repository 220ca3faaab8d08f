// What the caller is told of the outcome of an eigenproblem, whichever route has found it.
#pragma once

#include "graphs/base/failing_ratio.hpp"
#include "graphs/base/hermitian.hpp"
#include "graphs/eigs/problem.hpp"

namespace starla::core {

/// The warnings beside those in the log. It waits.
template <class T> std::vector<std::string> warnings_of(const Eigenproblem<T>& problem, const EigenOutcome<T>& found) {
  std::vector<std::string> warnings;
  if (found.doubt) warnings.push_back(found.doubt->warning);
  if (found.search.is_interior) {
    warnings.emplace_back(
        problem.goal.which == Which::smallest_magnitude
            ? "the smallest magnitudes may lie inside the spectrum, where a Krylov method can miss some"
            : "imaginary parts dominate the spectrum, so a Krylov method can miss values with a more extreme real "
              "part");
  }
  if (problem.goal.hermitian && !acts_hermitian(*problem.a, problem.goal.seed)) warnings.emplace_back(uneven_triangles);
  return warnings;
}

/// The worst residual over its bound. A value in doubt fails the check too.
template <class T> double check_ratio(const EigenOutcome<T>& found) {
  double ratio = found.doubt ? failing_ratio * found.doubt->excess : 0;
  for (const Pair& pair : found.pairs) ratio = std::max(ratio, pair.residual == 0 ? 0 : pair.residual / pair.bound);
  return ratio;
}

/// The chosen vectors of a search, in the type U. If that is complex and T is real, the two halves of each complex pair
/// are joined.
template <class U, class T>
HostMatrix<U> chosen_vectors(const Eigenpairs<T>& search, const std::vector<Index>& columns) {
  const HostMatrix<T> packed = download(search.vectors);
  HostMatrix<U> vectors({packed.rows(), std::ssize(columns)});
  for_each_entry(Cpu{}, vectors.shape(), [&](Index i, Index j) {
    const Index k = columns[j];
    vectors(i, j) = convert<U>(packed(i, k));
    if constexpr (!std::is_same_v<T, U>) {
      if (search.values[k].imag() > 0) vectors(i, j) = {packed(i, k), packed(i, k + 1)};
      if (search.values[k].imag() < 0) vectors(i, j) = {packed(i, k - 1), -packed(i, k)};
    }
  });
  return vectors;
}

/// Gives f(the eigenvectors as the columns of a HostMatrix). That is real if A is real and all its own entries are.
template <class T, class F> auto with_eigenvectors(const EigenOutcome<T>& found, Index order, F f) {
  using Entry = Complex<Real<T>>;
  if (!found.pairs.empty() && !found.columns.empty()) {
    const auto is_real = [&](Index k) { return found.search.values[k].imag() == 0; };
    return std::ranges::all_of(found.columns, is_real) ? f(chosen_vectors<T>(found.search, found.columns))
                                                       : f(chosen_vectors<Entry>(found.search, found.columns));
  }
  HostMatrix<Entry> vectors({order, std::ssize(found.pairs)});
  bool is_real = true;
  for (Index k = 0; k < vectors.cols(); ++k) {
    const Numbers x = found.pairs[k].vector();
    is_real = is_real && std::ranges::all_of(x, [](Number entry) { return entry.imag() == 0; });
    vectors.paste(0, k, HostMatrix<Entry>::column_of(x).view());
  }
  return is_real ? f(HostMatrix<T>::copy_of(vectors.view())) : f(vectors);
}

}  // namespace starla::core
