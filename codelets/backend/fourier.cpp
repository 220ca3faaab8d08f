#include "codelets/backend/fourier.hpp"

#include <kissfft/kissfft.hh>

namespace starla::core {

Fourier::Fourier(Index length) : tables_(std::make_shared<kissfft<double>>(length, false)) {}

void Fourier::operator()(Cpu /*cpu*/, View<Phasor> data, View<Phasor> spare) const {
  using Entry = kissfft<double>::cpx_t;
  for (Index j = 0; j < data.cols; ++j) {
    std::copy_n(&data(0, j), data.rows, spare.data);
    tables_->transform(reinterpret_cast<const Entry*>(spare.data), reinterpret_cast<Entry*>(&data(0, j)));
  }
}

}  // namespace starla::core
