#include <fmt/format.h>

#include <numbers>

#include "drivers/bench/jobs.hpp"
#include "drivers/io/numbers.hpp"

namespace starla::bench {
namespace {

/// Errors need the true values, so the input is a generator that has a closed form for them.
std::vector<double> true_values(const Setup& setup) {
  const core::Shape shape = detail::open(setup.runtime, setup.input, {})->shape;
  const auto n = static_cast<double>(std::min(shape.rows, shape.cols));
  const std::size_t equals = setup.input.find('=');
  std::vector<double> values;
  for (Index index = 0; index < std::min(shape.rows, shape.cols); ++index) {
    const auto k = static_cast<double>(index);
    if (setup.input.starts_with("gen:minij:")) {
      values.push_back(0.25 / std::pow(std::sin((2 * k + 1) * std::numbers::pi / (4 * n + 2)), 2));
    } else if (setup.input.starts_with("gen:spectrum:") && equals != std::string::npos) {
      values.push_back(std::pow(*io::parse_real(setup.input.substr(equals + 1)), -k / std::max(n - 1, 1.0)));
    }
  }
  if (values.empty())
    throw std::invalid_argument("svd takes gen:minij:N or gen:spectrum:MxN:cond=C, whose values are known");
  return values;
}

double error_of(const std::vector<double>& values, const std::vector<double>& truth) {
  double worst = 0;
  for (std::size_t k = 0; k < truth.size(); ++k) {
    if (!(std::abs(values[k] - truth[k]) <= worst)) worst = std::abs(values[k] - truth[k]);
    if (std::isnan(worst)) break;
  }
  return worst / truth.front();
}

template <class T> void run_peers(const Setup& setup, const std::vector<double>& truth, Table& table) {
  const Matrix input = setup.load();
  const auto& a = std::get<core::Matrix<T>>(detail::Internals::of(input).tiles);
  const auto add = [&](auto peer) {
    try {
      PeerValues result = peer(a, setup.vectors, setup.repeat);
      result.row.error = error_of(result.values, truth);
      table.peers.push_back(result.row);
    } catch (const std::runtime_error& error) {
      table.notes.push_back(fmt::format("A peer could not run: {}", error.what()));
    }
  };
  if (!setup.has_gpu()) return add(lapack_gesdd<T>);
  if constexpr (core::built_with_cuda) {
    for (const std::string& name : setup.peers) add(name == "gesvd" ? cusolver_gesvd<T> : cusolver_gesvdp<T>);
  }
}

}  // namespace

Table compare_svd(const Setup& setup) {
  const std::vector<double> truth = true_values(setup);
  Table table{"largest error / largest value"};
  table.starla = time_starla(setup, [&](Options options) {
    options.check = options.check && setup.vectors;
    const Svd result = svd(setup.load(), {.vectors = setup.vectors}, options);
    if (const auto& r = result.ratios) {
      table.figures = {{"reconstruction ratio", r->reconstruction},
                       {"orthogonality ratio", std::max(r->orthogonality_u, r->orthogonality_v)}};
    }
    return std::pair(result.report, error_of(result.values, truth));
  });
  if (std::find(setup.peers.begin(), setup.peers.end(), "none") != setup.peers.end()) return table;
  if (setup.matrix.precision == Precision::f64)
    run_peers<double>(setup, truth, table);
  else if (setup.matrix.precision == Precision::f32)
    run_peers<float>(setup, truth, table);
  else
    table.notes.emplace_back("Peers are run in f64 and f32 only.");
  return table;
}

}  // namespace starla::bench
