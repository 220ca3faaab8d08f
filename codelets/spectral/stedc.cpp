#include "codelets/spectral/stedc.hpp"

#include "codelets/backend/host_matrix.hpp"
#include "codelets/backend/lapack.hpp"
#include "codelets/base/errors.hpp"

namespace starla::core {

template <class R> void Stedc<R>::cpu(InOut<double> band, Out<R> z, Out<R> /*work*/) const {
  HostMatrix<double> vectors(z.shape());
  if (LAPACKE_dstedc(LAPACK_COL_MAJOR, 'I', narrow(z.rows), &band(0, 0), &band(0, 1), &vectors(0), narrow(z.rows)) != 0)
    throw NumericalError("divide and conquer has not converged");
  copy<double, R>(Cpu{}, vectors.view(), z);
}

template void Stedc<float>::cpu(InOut<double>, Out<float>, Out<float>) const;
template void Stedc<double>::cpu(InOut<double>, Out<double>, Out<double>) const;

}  // namespace starla::core
