#include "graphs/band/dense_to_band.hpp"

#include "graphs/qr/panel_sweeps.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

template <class T> BandReduction<T> reduce_to_band(const Matrix<T>& a, const SweepPlan& plan) {
  const StageScope stage(AlgorithmStage::reduction);
  using Reflectors = BlockReflectors<Arithmetic<T>>;
  const auto [m, n] = plan.shape;
  BandReduction<T> result{{a, plan.op, n, plan.panel}, Reflectors(plan), Reflectors(plan)};
  result.q.start({{0, m}}, n);
  result.p.start({{plan.panel, n}}, n - plan.panel);
  // An LQ sweep is a QR sweep of the adjoint.
  PanelSweeps<T> sweeps(a, plan, plan.panel);
  for (Index k = 0; k < n; k += plan.panel) {
    const Index width = std::min(plan.panel, n - k);
    sweeps.eliminate(plan.op, {{k, m}, {k, n}}, width, result.q);
    if (k + width < n) sweeps.eliminate(opposite(plan.op), {{k + width, n}, {k, m}}, width, result.p);
  }
  sweeps.finish();
  return result;
}

Index widest_band(Shape shape, Index element_bytes, Index narrow) {
  const bool spills =
      job().host_memory().has_scratch() && shape.size() * element_bytes > job().capacity().host_memory / 2;
  const Index most = all_gpus() > 0 ? tuning().streamed_band : (spills ? tuning().spilled_band : narrow);
  constexpr Index least_panels = 16;  // with fewer, narrowing the band would cost more than the sweeps
  Index width = narrow;
  while (2 * width <= std::min(most, shape.cols / least_panels)) width *= 2;
  return width;
}

#define INSTANTIATE(T) template BandReduction<T> reduce_to_band(const Matrix<T>&, const SweepPlan&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
INSTANTIATE(Half)

}  // namespace starla::core
