#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {
namespace {

struct GemmCommand final : Command {
  explicit GemmCommand(Flags& flags) {
    flags.flag("--adjoint-a", "Multiply by the conjugate transpose of A", adjoint_a)
        .flag("--adjoint-b", "Multiply by the conjugate transpose of B", adjoint_b)
        .finite("--alpha", "Default: 1", alpha)
        .finite("--beta", "Default: 1 where there is a C; with 0, C is not read", beta)
        .output("--out", "the result", out)
        .computes(2, 3);
  }

  void run(const Arguments& arguments) const override {
    const bool has_c = arguments.inputs.size() == 3;
    if (!has_c && beta.value_or(0) != 0) throw Error(Error::Kind::input, "--beta needs a third input, C");
    Run run(arguments, 2);
    const GemmOptions product{adjoint_a, alpha, beta.value_or(1), adjoint_b};
    const auto multiply = [&](const auto& a, const Matrix& b) {
      return run.compute([&](const Options& options) {
        return has_c ? gemm(a, b, run.inputs().matrix(2), product, options) : gemm(a, b, product, options);
      });
    };
    const MatrixResult result = [&] {
      if (run.inputs().is_expression(0)) {
        const Operator a = run.inputs().op(0);
        return multiply(a, run.inputs().matrix(1));
      }
      const Matrix a = run.inputs().matrix(0);
      return arguments.inputs[1] == arguments.inputs[0] ? multiply(a, a) : multiply(a, run.inputs().matrix(1));
    }();
    run.save(result.matrix, out);
    run.finish({{"result_shape", {result.matrix.rows(), result.matrix.cols()}}});
  }

  bool adjoint_a = false, adjoint_b = false;
  double alpha = 1;
  std::optional<double> beta;
  std::string out;
};

const Listed<GemmCommand> gemm_command("gemm", "beta C + alpha op(A) op(B), for the inputs A B [C]");

}  // namespace
}  // namespace starla::cli
