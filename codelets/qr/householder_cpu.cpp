#include "codelets/backend/lapack.hpp"
#include "codelets/qr/householder.hpp"

namespace starla::core {

template <class T> void leaf::householder(Cpu cpu, const Panels<T>& panels) {
  for (Index k = 0; k < panels.count; ++k) {
    const Panels<T> p = panels[k];
    if (p.source.data != p.v.data) {
      copy<T>(cpu, p.source, p.v, {.op = p.op});
      set(cpu, p.source);
    }
    set(cpu, p.t);
    for_type<T>(LAPACKE_sgeqrt3_work, LAPACKE_dgeqrt3_work, LAPACKE_cgeqrt3_work, LAPACKE_zgeqrt3_work)(
        LAPACK_COL_MAJOR, narrow(p.v.rows), narrow(p.v.cols), p.v.data, narrow(p.v.ld), p.t.data, narrow(p.t.ld));
    const View<T> top = p.v.row_range(0, p.v.cols);
    copy<T>(cpu, top, p.r, {p.op, Part::upper});
    for_each_entry(cpu, top.shape(), [&](Index i, Index j) {
      if (i <= j) top(i, j) = T(i == j ? 1 : 0);
    });
  }
}

#define INSTANTIATE(T) template void leaf::householder<T>(Cpu, const Panels<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
