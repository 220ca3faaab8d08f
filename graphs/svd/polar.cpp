#include "graphs/svd/polar.hpp"

#include "codelets/spectral/polar_svd.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

template <class T> bool suits_polar_svd(const Matrix<T>& a, long double norm) {
  const bool needs_no_scaling = norm > 0 && std::abs(std::ilogb(norm)) < std::numeric_limits<Real<T>>::max_exponent / 8;
  return std::max(a.rows(), a.cols()) <= std::min(tuning().polar_svd_order, a.tile_size()) && needs_no_scaling;
}

template <class T> std::optional<std::vector<long double>> polar_svd(const Matrix<T>& a, const Factors<T>& factors) {
  const Tile<Real<T>> values({std::min(a.rows(), a.cols()), 1}, 0);
  const Tile<int> info({1, 1}, 0);
  submit({}, PolarSvd<T>{tuning().accepts_library_results ? library_allowance : 0}, a(0, 0), values, factors.u(0, 0),
         factors.vt(0, 0), info, Tile<T>(PolarSvd<T>::work_for(a.shape()), 0));
  const HostMatrix<Real<T>> found = download(values);
  bool is_good = false;
  info.read([&](In<int> status) { is_good = status(0) == 0; });
  std::vector<long double> all(found.view().data, found.view().data + found.rows());
  if (!is_good || !std::ranges::all_of(all, [](long double value) { return std::isfinite(value); }))
    return std::nullopt;
  return all;
}

#define INSTANTIATE(T)                                          \
  template bool suits_polar_svd(const Matrix<T>&, long double); \
  template std::optional<std::vector<long double>> polar_svd(const Matrix<T>&, const Factors<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
