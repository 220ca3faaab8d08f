#include "graphs/eigh/schur_form.hpp"

#include "codelets/spectral/gees.hpp"
#include "graphs/eigh/eigh.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

template <class W> Schur<W> schur_form(HostMatrix<W> h, bool hermitian) {
  if (h.rows() <= tuning().untasked_schur_order) return {std::move(h), hermitian};
  Schur<W> schur(HostMatrix<W>(), hermitian);
  if (hermitian) {
    const Index tile = eigh_tiling(h.shape(), sizeof(W), {});
    const Matrix<W> tiles = Matrix<W>::temporary(h.shape(), tile);
    copy(upload(h, tile), tiles);
    const LargestEigenpairs<W> all(tiles, h.rows());
    const Vectors<W> z(h.shape(), tile);
    copy(all.vectors, z);
    schur.z = download(z);
    schur.t = HostMatrix<W>(h.shape());
    for (Index k = 0; k < h.rows(); ++k) schur.t(k, k) = static_cast<double>(all.values[k]);
  } else {
    const Tile<W> t = upload(h, h.rows())[0];
    const Tile<W> z(h.shape(), 0);
    submit({}, Gees<W>{}, t, z);
    schur.t = download(t);
    schur.z = download(z);
  }
  return schur;
}

template Schur<double> schur_form(HostMatrix<double>, bool);
template Schur<Complex<double>> schur_form(HostMatrix<Complex<double>>, bool);

}  // namespace starla::core
