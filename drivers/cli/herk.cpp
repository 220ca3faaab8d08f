#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {
namespace {

struct HerkCommand final : Command {
  explicit HerkCommand(Flags& flags) {
    flags.flag("--adjoint-a", "Compute A^H A, and not A A^H", adjoint_a)
        .finite("--alpha", "Default: 1", alpha)
        .finite("--beta", "Default: 1 where there is a C; with 0, C is not read", beta)
        .output("--out", "the result", out)
        .computes(1, 2);
  }

  void run(const Arguments& arguments) const override {
    const bool has_c = arguments.inputs.size() == 2;
    if (!has_c && beta.value_or(0) != 0) throw Error(Error::Kind::input, "--beta needs a second input, C");
    Run run(arguments, 1);
    const Matrix a = run.inputs().matrix(0);
    const MatrixResult result = run.compute([&](const Options& options) {
      return herk(a, has_c ? std::optional(run.inputs().matrix(1)) : std::nullopt, {adjoint_a, alpha, beta.value_or(1)},
                  options);
    });
    run.save(result.matrix, out);
    run.finish({{"result_shape", {result.matrix.rows(), result.matrix.cols()}}});
  }

  bool adjoint_a = false;
  double alpha = 1;
  std::optional<double> beta;
  std::string out;
};

const Listed<HerkCommand> herk_command("herk", "beta C + alpha A A^H, for the inputs A [C], where C is Hermitian");

}  // namespace
}  // namespace starla::cli
