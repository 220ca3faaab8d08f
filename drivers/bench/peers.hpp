// The libraries that Starla is measured against. Each gets the whole matrix as one array.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tasks/matrix.hpp"

namespace starla::bench {

using core::Index;

/// One line of the benchmark's table.
struct Row {
  std::string name;
  double seconds = 0;
  Index gpu_peak_bytes = 0;
  Index bytes_moved = 0;
  double error = 0;
};

/// The median of `repeat` times, after a warm-up. A first run of over 10 s stands alone.
double median_seconds(int repeat, const std::function<double()>& timed_run);
double seconds_of(const std::function<void()>& work);

/// These leave their result in the lower triangle of `a`.
template <class T> Row lapack_cholesky(const core::Matrix<T>& a, bool invert, int repeat);
template <class T> Row cusolver_cholesky(const core::Matrix<T>& a, bool invert, int repeat);

/// C := Aᴴ·B.
template <class T>
Row openblas_gemm(const core::Matrix<T>& a, const core::Matrix<T>& b, const core::Matrix<T>& c, int repeat);
template <class T>
Row cublas_gemm(const core::Matrix<T>& a, const core::Matrix<T>& b, const core::Matrix<T>& c, int repeat);
/// Bytes read and written in a second, by a copy of this size on the GPU.
double gpu_copy_bandwidth(Index bytes, int repeat);
/// Bytes in a second from pinned memory to the GPU.
double bus_bandwidth();

/// The SVD and the eigenproblem, of which only the values are kept. These leave `a` as it is.
struct PeerValues {
  Row row;
  std::vector<double> values;
};
template <class T> PeerValues lapack_gesdd(const core::Matrix<T>& a, bool vectors, int repeat);
template <class T> PeerValues cusolver_gesvd(const core::Matrix<T>& a, bool vectors, int repeat);
template <class T> PeerValues cusolver_gesvdp(const core::Matrix<T>& a, bool vectors, int repeat);
template <class T> PeerValues lapack_syevd(const core::Matrix<T>& a, bool vectors, int repeat);
template <class T> PeerValues cusolver_syevd(const core::Matrix<T>& a, bool vectors, int repeat);

}  // namespace starla::bench
