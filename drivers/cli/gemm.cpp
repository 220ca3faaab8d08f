#include "starla/gemm.hpp"

#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {

void run_gemm(const Arguments& arguments) {
  const bool has_c = arguments.inputs.size() == 3;
  if (!has_c && arguments.beta.value_or(0) != 0) throw Error(Error::Kind::input, "--beta needs a third input, C");
  Run run(arguments, 2);
  const GemmOptions product{arguments.adjoint_a, arguments.alpha, arguments.beta.value_or(1)};
  const Matrix a = run.inputs().matrix(0);
  const std::optional<Matrix> b =
      arguments.inputs[1] == arguments.inputs[0] ? std::nullopt : std::optional(run.inputs().matrix(1));
  const MatrixResult result = run.compute([&](const Options& options) {
    return has_c ? gemm(a, b ? *b : a, run.inputs().matrix(2), product, options)
                 : gemm(a, b ? *b : a, product, options);
  });
  run.save(result.matrix, arguments.out);
  run.finish({{"result_shape", {result.matrix.rows(), result.matrix.cols()}}});
}

}  // namespace starla::cli
