// Discrete Fourier transforms in FP64, by KISS FFT and cuFFT.
#pragma once

#include <memory>

#include "codelets/base/device.hpp"

template <class> class kissfft;

namespace starla::core {

using Phasor = Complex<double>;

/// The forward transform of one length. Copies share its tables.
class Fourier {
 public:
  explicit Fourier(Index length);

  /// Transforms the columns of `data`, with `spare` of the same shape as scratch. Neither has gaps between its columns.
  void operator()(Cpu, View<Phasor> data, View<Phasor> spare) const;
  void operator()(Gpu& gpu, View<Phasor> data, View<Phasor> spare) const;

 private:
  std::shared_ptr<const kissfft<double>> tables_;
};

}  // namespace starla::core
