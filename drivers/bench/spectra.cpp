#include <fmt/format.h>

#include <numbers>
#include <thread>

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
    throw std::invalid_argument("this job takes gen:minij:N or gen:spectrum:MxN:cond=C, whose values are known");
  return values;
}

double error_of(const std::vector<double>& values, const std::vector<double>& truth) {
  double worst = 0;
  for (std::size_t k = 0; k < std::min(values.size(), truth.size()); ++k) {
    if (!(std::abs(values[k] - truth[k]) <= worst)) worst = std::abs(values[k] - truth[k]);
    if (std::isnan(worst)) break;
  }
  return worst / std::max(std::abs(truth.front()), std::abs(truth.back()));
}

template <class T> using Peer = PeerValues (*)(const core::Matrix<T>&, bool, int);

template <class T> void run_peer(Peer<T> peer, const Setup& setup, const std::vector<double>& truth, Table& table) try {
  const Matrix input = setup.load();
  // Starla's spare GPU memory goes back within a second, and the peer may need it.
  if (input.rows() > 16384) std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  PeerValues result = peer(std::get<core::Matrix<T>>(detail::Internals::of(input).tiles), setup.vectors, setup.repeat);
  result.row.error = error_of(result.values, truth);
  table.peers.push_back(result.row);
} catch (const std::runtime_error& error) {
  table.notes.push_back(fmt::format("A peer could not run: {}", error.what()));
}

bool wants_peers(const Setup& setup) { return std::ranges::count(setup.peers, "none") == 0; }

template <class T> void run_svd_peers(const Setup& setup, const std::vector<double>& truth, Table& table) {
  if (!setup.has_gpu()) return run_peer(lapack_gesdd<T>, setup, truth, table);
  if constexpr (core::built_with_cuda) {
    for (const std::string& name : setup.peers)
      run_peer(name == "gesvd" ? cusolver_gesvd<T> : cusolver_gesvdp<T>, setup, truth, table);
  }
}

template <class T> void run_eigh_peer(const Setup& setup, const std::vector<double>& truth, Table& table) {
  if (!setup.has_gpu()) return run_peer(lapack_syevd<T>, setup, truth, table);
  if constexpr (core::built_with_cuda) run_peer(cusolver_syevd<T>, setup, truth, table);
}

}  // namespace

Table compare_eigh(const Setup& setup) {
  // Without a closed form, the peer's error is its distance from Starla, whose own is left to the check.
  const bool is_known = setup.input.starts_with("gen:minij:");
  std::vector<double> truth = is_known ? true_values(setup) : std::vector<double>();
  std::ranges::reverse(truth);
  EighOptions wanted{.vectors = setup.vectors};
  if (setup.count) wanted.subset_by_index = {0, *setup.count - 1};
  Table table{"largest error / largest value"};
  table.starla = time_starla(setup, [&](const Options& options) {
    const Eigh result = eigh(setup.load(options), wanted, options);
    if (result.report.check) table.figures = {{"check ratio", result.report.check->ratio}};
    if (!is_known) truth = result.values;
    return std::pair(result.report, error_of(result.values, truth));
  });
  if (wants_peers(setup))
    (setup.is_f64_rather_than_f32() ? run_eigh_peer<double> : run_eigh_peer<float>)(setup, truth, table);
  return table;
}

Table compare_svd(const Setup& setup) {
  const std::vector<double> truth = true_values(setup);
  Table table{"largest error / largest value"};
  table.starla = time_starla(setup, [&](Options options) {
    options.check = options.check && setup.vectors;
    const Svd result = svd(setup.load(options), {.vectors = setup.vectors}, options);
    if (const auto& r = result.ratios) {
      table.figures = {{"reconstruction ratio", r->reconstruction},
                       {"orthogonality ratio", std::max(r->orthogonality_u, r->orthogonality_v)}};
    }
    return std::pair(result.report, error_of(result.values, truth));
  });
  if (!wants_peers(setup)) return table;
  if (setup.matrix.precision == Precision::f64) {
    run_svd_peers<double>(setup, truth, table);
  } else if (setup.matrix.precision == Precision::f32) {
    run_svd_peers<float>(setup, truth, table);
  } else if (setup.matrix.precision == Precision::c128 && setup.has_gpu()) {
    if constexpr (core::built_with_cuda) run_peer(cusolver_gesvdp<core::Complex<double>>, setup, truth, table);
  } else {
    table.notes.emplace_back("Peers are run in f64 and f32 only, and Xgesvdp in c128 too.");
  }
  return table;
}

}  // namespace starla::bench
