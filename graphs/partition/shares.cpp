#include "graphs/partition/shares.hpp"

#include <fmt/format.h>

namespace starla::core {
namespace {

template <class... Values> [[noreturn]] void refuse_goal(fmt::format_string<Values...> text, Values&&... values) {
  throw std::invalid_argument(fmt::format(text, std::forward<Values>(values)...));
}

/// The sum of each column of the shares. Shares that were written with three digits may miss 1 by a little.
std::vector<double> sums_of_shares(const std::vector<double>& targets, Index parts, Index constraints) {
  const Index count = std::ssize(targets);
  if (count != parts && count != parts * constraints) {
    refuse_goal("the targets have {} shares, and {} parts need {}{}", count, parts, parts,
                constraints > 1 ? fmt::format(", or {} for their {} weights", parts * constraints, constraints) : "");
  }
  const Index columns = count / parts;
  const auto of_weight = [&](Index j) { return columns > 1 ? fmt::format(" of weight {}", j) : ""; };
  std::vector<double> sums(columns);
  for (Index k = 0; k < count; ++k) {
    if (!(targets[k] > 0))
      refuse_goal("part {} has the share {}{}, and a share must be above 0", k / columns, targets[k],
                  of_weight(k % columns));
    sums[k % columns] += targets[k];
  }
  for (Index j = 0; j < columns; ++j) {
    if (std::abs(sums[j] - 1) > 1.001e-3) refuse_goal("the shares{} add up to {:.6g}, not to 1", of_weight(j), sums[j]);
  }
  return sums;
}

}  // namespace

Shares::Shares(const InputGraph& graph, Index parts, double imbalance, const std::vector<double>& targets)
    : graph_(graph), are_equal_(std::ranges::adjacent_find(targets, std::not_equal_to()) == targets.end()) {
  if (parts < 1 || parts > graph.order())
    refuse_goal("{} parts were asked for, and {} has {} vertices", parts, graph.name, graph.order());
  if (!(imbalance >= 0 && std::isfinite(imbalance)))
    refuse_goal("the imbalance must be a finite number from 0 up, and is {}", imbalance);
  const std::vector<double> sums = targets.empty() ? targets : sums_of_shares(targets, parts, graph.constraints);
  const Index columns = std::ssize(sums);
  for (const double total : graph.total_weights) bounds_.scales.push_back(1 / total);
  for (Index part = 0; part < parts; ++part) {
    for (Index j = 0; j < graph.constraints; ++j) {
      const double total = graph.total_weights[j];
      double target = total / static_cast<double>(parts);
      if (!are_equal_) {
        target = total * (targets[part * columns + j % columns] / sums[j % columns]);
        // A rounding error must not raise a whole number, such as 0.3 of 10, to the next one.
        if (std::abs(target - std::round(target)) < std::min(1e-12 * target, 1e-6)) target = std::round(target);
      }
      bounds_.targets.push_back(target);
      asked_.push_back(std::min(std::floor(target + target * imbalance), total));
      bounds_.limits.push_back(std::max(asked_.back(), std::ceil(target)));
    }
  }
}

BalanceVerdict Shares::judge(const std::vector<Index>& part_weights) const {
  BalanceVerdict verdict;
  Index fullest = 0;
  for (Index k = 0; k < std::ssize(part_weights); ++k) {
    const auto load = static_cast<double>(part_weights[k]);
    verdict.imbalance = std::max(verdict.imbalance, load / bounds_.targets[k]);
    if (load / bounds_.limits[k] > verdict.fullness)
      std::tie(verdict.fullness, fullest) = std::pair(load / bounds_.limits[k], k);
    if (load <= asked_[k] || !verdict.warning.empty()) continue;
    verdict.warning =
        fmt::format("a weight of {} cannot be shared among {} parts within the imbalance, so a part may have {}",
                    graph_.total_weights[k % graph_.constraints], bounds_.parts(), bounds_.limits[k]);
  }
  if (verdict.fullness <= 1) return verdict;
  verdict.failure = cause_of_overload(fullest, static_cast<double>(part_weights[fullest]));
  verdict.warning.clear();
  return verdict;
}

std::string Shares::cause_of_overload(Index entry, double load) const {
  const Index constraints = graph_.constraints;
  const Index j = entry % constraints;
  const std::string which = constraints > 1 ? fmt::format(" in weight {}", j) : "";
  double roomiest = 0;
  for (Index k = j; k < std::ssize(bounds_.limits); k += constraints) roomiest = std::max(roomiest, bounds_.limits[k]);
  if (const auto [weight, number] = graph_.heaviest_vertices[j]; weight > roomiest) {
    return fmt::format("vertex {} of {} weighs {}{}, and no part may weigh more than {}", number + 1, graph_.order(),
                       weight, which, roomiest);
  }
  return fmt::format("part {} weighs {}{}, over its limit of {}, and no move of a vertex was found that helps",
                     entry / constraints, load, which, bounds_.limits[entry]);
}

}  // namespace starla::core
