#include "graphs/partition/cut_plan.hpp"

#include <numeric>
#include <span>

#include "codelets/partition/cut_sections.hpp"
#include "codelets/partition/sample_embedding.hpp"

namespace starla::core {
namespace {

/// The samples along one direction: their places around their mean, then their edges' lengths.
using Line = std::vector<float>;

STARLA_VECTORISED float total_magnitude(const float* x, const float* y, float factor, Index count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index k = 0; k < count; ++k) sum += std::fabs(x[k] + factor * y[k]);
  return sum;
}

/// Cheeger's ratio of x + factor·y.
float edges_over_width(const Line& x, const Line& y, float factor) {
  const Index count = std::ssize(x) / (1 + SampleEmbedding::edges);
  const float width = total_magnitude(x.data(), y.data(), factor, count);
  const float lengths = total_magnitude(x.data() + count, y.data() + count, factor, std::ssize(x) - count);
  return width > 1e-3F * static_cast<float>(count) ? lengths / width : INFINITY;
}

class Planner {
 public:
  Planner(const HostMatrix<double>& sample, Index dimensions, int parts)
      : sample_(sample), dimensions_(dimensions), parts_(parts) {}

  void plan(std::span<int> rows, int first_part, int parts, std::size_t round) {
    if (parts == 1) return;
    if (round == rounds.size()) rounds.emplace_back(Shape{parts_, CutSections::direction + dimensions_});
    const int sections = parts % 2 == 1 && parts % 3 == 0 ? 3 : 2;
    const std::vector<double> direction = direction_for(rows, static_cast<Index>(round));
    rounds[round](first_part, CutSections::parts) = parts;
    rounds[round](first_part, CutSections::sections) = sections;
    for (Index j = 0; j < dimensions_; ++j) rounds[round](first_part, CutSections::direction + j) = direction[j];

    const std::vector<double> sums = sort_along(rows, direction);
    const auto place = [&](int section) {
      const double goal = sums.back() * CutSections::parts_before(section, sections, parts) / parts;
      return std::min(std::ranges::lower_bound(sums, goal) - sums.begin(), std::ssize(rows));
    };
    for (int section = 0; section < sections; ++section) {
      const int before = CutSections::parts_before(section, sections, parts);
      plan(rows.subspan(place(section), place(section + 1) - place(section)), first_part + before,
           CutSections::parts_before(section + 1, sections, parts) - before, round + 1);
    }
  }

  std::vector<HostMatrix<double>> rounds;

 private:
  /// Gives the weights before each row.
  std::vector<double> sort_along(std::span<int> rows, const std::vector<double>& direction) const {
    std::vector<std::pair<double, int>> places;
    for (const int row : rows) {
      double& place = places.emplace_back(0, row).first;
      for (Index j = 0; j < dimensions_; ++j) place += direction[j] * sample_(row, 1 + j);
    }
    std::ranges::sort(places);
    std::vector<double> sums{0};
    for (std::size_t k = 0; k < rows.size(); ++k) {
      rows[k] = places[k].second;
      sums.push_back(sums.back() + sample_(rows[k], 0));
    }
    return sums;
  }

  /// An axis, which `scale` brings to a width of 1.
  Line axis(std::span<const int> rows, Index j, double& scale) const {
    const auto count = static_cast<double>(rows.size());
    double mean = 0;
    double width = 0;
    for (const int row : rows) mean += sample_(row, 1 + j) / count;
    for (const int row : rows) width += std::abs(sample_(row, 1 + j) - mean) / count;
    scale = width > 1e-30 ? 1 / width : 0;
    Line line;
    line.reserve(rows.size() * (1 + SampleEmbedding::edges));
    for (int part = 0; part <= SampleEmbedding::edges; ++part) {
      for (const int row : rows)
        line.push_back(static_cast<float>((sample_(row, 1 + part * dimensions_ + j) - (part == 0 ? mean : 0)) * scale));
    }
    return line;
  }

  /// From the best axis, by ever smaller steps along the others.
  std::vector<double> direction_for(std::span<const int> rows, Index round) const {
    std::vector<double> direction(dimensions_);
    std::vector<double> scales(dimensions_);
    std::vector<Line> axes;
    Index first = round % dimensions_;
    float least = INFINITY;
    for (Index j = 0; j < dimensions_; ++j) {
      const Line& line = axes.emplace_back(axis(rows, j, scales[j]));
      const float ratio = edges_over_width(line, line, 0);
      if (ratio < least) std::tie(least, first) = std::pair(ratio, j);
    }
    direction[first] = least < INFINITY ? scales[first] : 1;
    if (std::ssize(rows) < 8 * dimensions_ || least == INFINITY) return direction;
    Line line = axes[first];
    for (const float step : {1.F, 0.5F, 0.5F, 0.25F, 0.25F, 0.12F, 0.12F, 0.06F, 0.06F, 0.03F, 0.015F}) {
      for (Index j = 0; j < dimensions_; ++j) {
        for (const float factor : {step, -step}) {
          const float ratio = edges_over_width(line, axes[j], factor);
          if (!(ratio < least * 0.9999F)) continue;
          least = ratio;
          direction[j] += factor * scales[j];
          for (std::size_t k = 0; k < line.size(); ++k) line[k] += factor * axes[j][k];
          break;
        }
      }
    }
    return direction;
  }

  const HostMatrix<double>& sample_;
  Index dimensions_;
  int parts_;
};

}  // namespace

std::vector<HostMatrix<double>> plan_cuts(const HostMatrix<double>& sample, Index dimensions, int parts) {
  std::vector<int> rows(sample.rows());
  std::iota(rows.begin(), rows.end(), 0);
  Planner planner(sample, dimensions, parts);
  planner.plan(rows, 0, parts, 0);
  return std::move(planner.rounds);
}

}  // namespace starla::core
