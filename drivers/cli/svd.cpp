#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"
#include "graphs/svd/plan.hpp"

namespace starla::cli {

void run_svd(const Arguments& arguments) {
  Run run(arguments);
  const SingularValues result =
      run.compute([&](const Options& options) { return singular_values(run.input(0, core::svd_footprint), options); });
  const std::vector<double>& values = result.values;
  if (run.should_write()) {
    const bool wide = run.precision() == Precision::f64 || run.precision() == Precision::c128 ||
                      (!values.empty() && values.front() > std::numeric_limits<float>::max());
    Matrix::copy_of(run.runtime(), values.data(), std::ssize(values), 1,
                    {.precision = wide ? Precision::f64 : Precision::f32})
        .save(arguments.out);
  }
  run.finish({{"singular_values", values}});
}

}  // namespace starla::cli
