#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {
namespace {

struct InverseCommand final : Command {
  explicit InverseCommand(Flags& flags) {
    flags.jitter(jitter).triangle().output("--out", "the inverse", out).computes(1, 1);
  }

  void run(const Arguments& arguments) const override {
    Run run(arguments);
    const MatrixResult result =
        run.compute([&](const Options& options) { return inverse(run.inputs().matrix(0), options, jitter); });
    run.save(result.matrix, out);
    run.finish(Json::object(), jitter);
  }

  double jitter = 0;
  std::string out;
};

const Listed<InverseCommand> inverse_command("inverse", "Invert a nonsingular A");

}  // namespace
}  // namespace starla::cli
