#include "codelets/spectral/stacked_svd.hpp"

#include "codelets/spectral/polar_svd.hpp"

namespace starla::core {

template <class T>
void StackedSvd<T>::cpu(In<T> all_a, Out<T> all_u, Out<Real<T>> all_values, Out<T> all_vt, Out<int> info,
                        Out<T> work) const {
  for (Index k = 0; k < info.rows; ++k) {
    PolarSvd<T>{}.cpu(a.at(all_a, k), {values.at<Real<T>>(all_values, k)}, {u.at<T>(all_u, k)}, {vt.at<T>(all_vt, k)},
                      {info.row_range(k, 1)}, work);
  }
}

#define INSTANTIATE(T) template void StackedSvd<T>::cpu(In<T>, Out<T>, Out<Real<T>>, Out<T>, Out<int>, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
