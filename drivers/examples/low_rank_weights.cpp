// Splits a weight matrix W into the factors B·A of a low-rank adapter, each with the square roots of the values.
//
//   starla-low-rank-weights FILE.safetensors:TENSOR RANK B.npy A.npy
//
// It prints the largest and the smallest value that it kept. Weights in 16 bits stay so; the factors are FP32.
#include <cmath>
#include <cstdio>
#include <starla/starla.hpp>

using starla::Matrix;

int main(int count, char** words) try {
  if (count != 5)
    throw std::invalid_argument("usage: starla-low-rank-weights FILE.safetensors:TENSOR RANK B.npy A.npy");
  const starla::Runtime runtime;
  const std::int64_t rank = std::stoll(words[2]);
  const starla::Svd top = svd(Matrix::load(runtime, words[1]), {.rank = rank, .vectors = true, .tolerance = 1e-3});
  if (!top.converged || !top.u || !top.vt) throw std::runtime_error("the singular triplets did not converge");

  std::vector<double> roots(rank * rank);
  for (std::int64_t k = 0; k < rank; ++k) roots[k + k * rank] = std::sqrt(top.values[k]);
  const Matrix scales = Matrix::copy_of(runtime, roots.data(), rank, rank, {top.u->precision()});
  gemm(*top.u, scales).matrix.save(words[3]);
  gemm(scales, *top.vt).matrix.save(words[4]);
  if (runtime.rank() == 0) std::printf("%.7g %.7g\n", top.values.front(), top.values.back());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
