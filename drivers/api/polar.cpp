#include "starla/polar.hpp"

#include "drivers/api/batch_driver.hpp"
#include "graphs/batched/spectra.hpp"
#include "graphs/dense/polar_check.hpp"
#include "graphs/svd/polar.hpp"

namespace starla {

using namespace detail;

PolarDecomposition polar(Matrix a, const Options& options) {
  // A counts twice, since the graph works on a copy.
  return drive(Operands(a, a), options, [&]<class T>(Driver& driver, T) -> PolarDecomposition {
    const FiniteMatrix<T> tiles = driver.read<T>(a, core::product_tiling);
    Matrix u = driver.zeros(tiles.shape(), tiles.tile_size());
    Matrix p = driver.zeros({a.cols(), a.cols()}, Internals::of(a).given_tile);
    const auto check = driver.prepare_check<core::PolarCheck<T>>(tiles, tiles.norm);
    driver.result(tiles_of<T>(p), {"factor P"}).output(tiles_of<T>(u)).run(0, [&] {
      driver.method(core::polar(tiles, tiles.norm, tiles_of<T>(u), tiles_of<T>(p), options.seed));
    });
    Report report = driver.finish([&] { return check->of(tiles_of<T>(u), tiles_of<T>(p)); });
    return {std::move(u), std::move(p), std::move(report)};
  });
}

Report polar_batch(const Runtime& runtime, const ConstBatch& a, const Batch& u, const Batch& p,
                   const Options& options) {
  const auto plan = [&]<class T>(T) { return core::batched::polar_plan<T>(io::shape_of(a)); };
  const auto alone = [&](const io::BatchMember& own) {
    const PolarDecomposition result = polar(own.matrix(0), options);
    own.write(1, result.u);
    own.write(2, result.p);
    return result.report;
  };
  const io::BatchOperands operands{io::any_input(a), {"U", u, io::shape_of(a)}, {"P", p, {a.first.cols, a.first.cols}}};
  return BatchRoutine(operands, plan, alone).run(runtime, options);
}

}  // namespace starla
