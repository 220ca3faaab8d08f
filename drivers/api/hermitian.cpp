#include "drivers/api/job.hpp"
#include "graphs/base/entrywise.hpp"

namespace starla {

template <class T> static void mirror_upper_triangle(const core::Matrix<T>& a) {
  const core::Copy<T> turn{{.op = core::Op::adjoint}};
  a.for_each_index([&](core::Index i, core::Index j) {
    if (i > j) core::submit({}, turn, a(j, i), a(i, j));
    if (i != j) return;
    const core::Tile<T> turned(a(i, i).shape(), a(i, i).owner());
    core::submit({}, turn, a(i, i), turned);
    core::submit({}, core::Copy<T>{{.part = core::Part::hermitian}}, turned, a(i, i));
  });
}

Matrix hermitian_from(Uplo triangle, Matrix a) {
  detail::require_square(a);
  detail::call(detail::Internals::of(a).runtime, detail::Presence(a), [&] {
    detail::widen_16_bits(a);
    io::with_arithmetic_type(a.precision(), [&]<class T>(T) {
      const core::Matrix<T>& tiles = detail::tiles_of<T>(a);
      triangle == Uplo::lower ? core::fill_triangle(tiles, core::Part::hermitian) : mirror_upper_triangle(tiles);
    });
    core::runtime().wait();
  });
  return a;
}

}  // namespace starla
