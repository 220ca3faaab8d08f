#pragma once

#include "codelets/partition/refinement_steps.hpp"

namespace starla::core {

/// Some iterations of refinement. `labels` holds the best state, and the rest carries on to the next task.
struct Refine {
  RefinementSteps::Rules rules;
  bool is_first;
  int iterations;

  static constexpr auto name = "refine";
  Cost cost(Shape, Shape, Shape, Shape labels, Shape, Shape, Shape, Shape) const {
    return passes_over(labels, 5 * iterations);
  }
  void cpu(In<int> pattern, In<double> weights, In<double> vertices, InOut<int> labels, InOut<int> marks,
           InOut<double> gains, InOut<double> ledger, InOut<RefinementState> state) const;
  void cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> vertices, InOut<int> labels, InOut<int> marks,
            InOut<double> gains, InOut<double> ledger, InOut<RefinementState> state) const;

  template <class Device> void run(Device& device, RefinementSteps steps) const {
    const int order = steps.graph.vertices;
    if (is_first) {
      for_each_index(device, steps.ledger.shape().size(),
                     [=] STARLA_HD(int k) { steps.ledger(k % steps.ledger.rows, k / steps.ledger.rows) = 0; });
      for_each_index(device, order, [=] STARLA_HD(int v) { steps.start(v); });
      for_each_index(device, 1, [=] STARLA_HD(int) {
        *steps.state = {INFINITY, INFINITY, INFINITY, -1};
        steps.judge();
      });
    }
    for (int iteration = 0; iteration < iterations; ++iteration) {
      if (std::is_same_v<Device, Cpu> && steps.state->is_done) break;
      for_each_index(device, order, [=] STARLA_HD(int v) { steps.propose(v); });
      for_each_index(device, steps.ledger.rows, [=] STARLA_HD(int p) { steps.find_threshold(p); });
      for_each_index(device, order, [=] STARLA_HD(int v) { steps.decide(v); });
      for_each_index(device, order, [=] STARLA_HD(int v) { steps.account(v); });
      for_each_index(device, order, [=] STARLA_HD(int v) {
        steps.marks(v, RefinementSteps::part) = steps.marks(v, RefinementSteps::next);
        if (v == 0) steps.judge();
      });
    }
    for_each_index(device, order, [=] STARLA_HD(int v) { steps.save(v); });
  }
};

}  // namespace starla::core
