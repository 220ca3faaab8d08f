// Inputs spelled gen:KIND:SIZE[:NAME=VALUE].
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "drivers/io/numbers.hpp"
#include "drivers/io/source.hpp"
#include "graphs/base/entrywise.hpp"

namespace starla::io {
namespace {

using core::Formula;

struct Generated final : Source {
  void fill(const AnyMatrix& matrix) const override {
    std::visit([&](const auto& tiles) { core::generate(formula, tiles); }, matrix);
  }
  /// Of a grid.
  void visit_entries(const EntryVisitor& visit) const override {
    const auto dimensions =
        std::count_if(formula.extents, formula.extents + 3, [](Index extent) { return extent > 0; });
    for (Index point = 0; point < shape.rows; ++point) {
      visit({point, point, 2 * static_cast<double>(dimensions)});
      for (Index axis = 0, stride = 1; axis < dimensions; stride *= formula.extents[axis++]) {
        if (point / stride % formula.extents[axis] == formula.extents[axis] - 1) continue;
        visit({point, point + stride, -1});
        visit({point + stride, point, -1});
      }
    }
  }

  Formula formula;
};

/// The adjacency matrix of an R-MAT graph with Graph500's parameters: 16 draws a vertex, quadrants
/// taken with probabilities 0.57, 0.19, 0.19 and 0.05. Loops and repeated edges are dropped.
struct Rmat final : Source {
  void visit_entries(const EntryVisitor& visit) const override {
    if (edges.empty()) draw_edges();
    for (const auto& [from, to] : edges) {
      visit({from, to, 1});
      visit({to, from, 1});
    }
  }

  void draw_edges() const {
    for (Index draw = 0; draw < 16 * shape.rows; ++draw) {
      Index from = 0;
      Index to = 0;
      for (Index bit = 1; bit < shape.rows; bit *= 2) {
        const double u = core::uniform_pair(seed, 0, draw, bit).first;
        if (u >= 0.76) from += bit;
        if ((u >= 0.57 && u < 0.76) || u >= 0.95) to += bit;
      }
      if (from != to) edges.emplace_back(std::max(from, to), std::min(from, to));
    }
    std::sort(edges.begin(), edges.end());
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  }

  std::uint64_t seed = 0;
  mutable std::vector<std::pair<Index, Index>> edges;  ///< drawn once the memory has been checked
};

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(std::min(end + 1, text.size()))) {
    end = text.find(separator);
    words.push_back(text.substr(0, end));
  }
  return words;
}

struct Kind {
  std::string_view name, usage;
  Formula::Kind formula;
  std::size_t most_extents;
  std::string_view parameter = {};
  double standard = 0, least = 0, most = 0;
};

constexpr Kind kinds[] = {
    {"normal", "gen:normal:MxN", Formula::Kind::normal, 2},
    {"spd", "gen:spd:N", Formula::Kind::spd, 1},
    {"spectrum", "gen:spectrum:MxN:cond=C (C from 1 to 1e300)", Formula::Kind::spectrum, 2, "cond=", 1e6, 1, 1e300},
    {"kms", "gen:kms:N:rho=R (R from -1 to 1)", Formula::Kind::kms, 1, "rho=", 0.5, -1, 1},
    {"minij", "gen:minij:N", Formula::Kind::minij, 1},
    {"grid", "gen:grid:X[xY[xZ]]", Formula::Kind::grid, 3},
    {"rmat", "gen:rmat:SCALE (SCALE up to 30)", {}, 1}};

const Kind& kind_of(const std::string& spelling, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Kind& kind : kinds) {
    if (kind.name == name) return kind;
    names.push_back(kind.name);
  }
  throw std::invalid_argument(fmt::format("{}: the generators are {}", spelling, fmt::join(names, ", ")));
}

}  // namespace

std::unique_ptr<Source> open_generator(const std::string& spelling, std::uint64_t seed) {
  const std::vector<std::string_view> words = split(spelling, ':');
  const Kind& kind = kind_of(spelling, words[1]);
  const auto expect = [&](bool condition) {
    if (!condition) throw std::invalid_argument(fmt::format("{}: expected {}", spelling, kind.usage));
  };
  expect(words.size() == 3 || (words.size() == 4 && !kind.parameter.empty() && words[3].starts_with(kind.parameter)));

  std::vector<Index> extents;
  for (const std::string_view word : split(words[2], 'x')) {
    extents.push_back(parse_integer(word).value_or(-1));
    expect(extents.back() >= 0 && extents.size() <= kind.most_extents);
  }
  if (kind.name == "rmat") {
    expect(extents[0] <= 30);
    auto graph = std::make_unique<Rmat>();
    graph->shape = {Index{1} << extents[0], Index{1} << extents[0]};
    graph->seed = seed;
    graph->sparse_entries = 32 * static_cast<double>(graph->shape.rows);
    return graph;
  }

  Formula formula{
      .kind = kind.formula, .shape = {extents.front(), extents.back()}, .seed = seed, .parameter = kind.standard};
  if (words.size() == 4) formula.parameter = parse_real(words[3].substr(kind.parameter.size())).value_or(NAN);
  expect(formula.parameter >= kind.least && formula.parameter <= kind.most);
  if (kind.formula == Formula::Kind::grid) {
    std::copy(extents.begin(), extents.end(), formula.extents);
    Index points = 1;
    for (const Index extent : extents) expect(!__builtin_mul_overflow(points, extent, &points));
    formula.shape = {points, points};
  }
  auto source = std::make_unique<Generated>();
  source->shape = formula.shape;
  source->formula = formula;
  if (kind.formula == Formula::Kind::grid)
    source->sparse_entries = core::volume(formula.shape.rows, 2 * std::ssize(extents) + 1);
  return source;
}

}  // namespace starla::io
