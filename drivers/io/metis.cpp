// Reads METIS's graph format: a header "VERTICES EDGES [FORMAT [WEIGHTS]]", then a line for each vertex.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "drivers/io/graph_input.hpp"
#include "drivers/io/lines.hpp"
#include "drivers/io/numbers.hpp"
#include "graphs/partition/task_team.hpp"

namespace starla::io {
namespace {

constexpr Index most_vertices = std::numeric_limits<int>::max() - 2;
constexpr Index heaviest = Index{1} << 50;

/// Some consecutive rows of a file. Memory grows with the lines that are there, not with what the header claims.
struct MetisRows {
  double weight(Index k) const { return edges.weights.empty() ? 1 : edges.weights[k]; }

  core::HostGraph edges{{0}, {}, {}};
  core::Buffer<double> vertex_weights;
  core::Buffer<Index> line_numbers;
  std::uint64_t fingerprints = 0;
};

/// Reads the header, and then makes one pass over the vertices.
class MetisReader {
 public:
  explicit MetisReader(const std::string& path) : lines_(path) { read_header(); }

  int order() const { return order_; }
  Index edges() const { return edges_; }
  Index weights_each() const { return weights_each_; }
  bool has_sizes() const { return has_sizes_; }

  /// The length of a line stands for the size of its row, since that needs no parsing.
  void measure(const core::RowRanges::Tally& tally) {
    for_each_line([&](int v) { tally(v, std::ssize(rest_) + 8); });
  }

  MetisRows read(const core::RowRanges& ranges) {
    MetisRows rows;
    for_each_line([&](int v) {
      if (!ranges.holds(v)) return;
      read_vertex(v);
      rows.line_numbers.push_back(lines_.number());
      rows.vertex_weights.insert(rows.vertex_weights.end(), weights_.begin(), weights_.end());
      for (const auto& [u, weight] : ends_) {
        rows.edges.neighbours.push_back(u);
        if (has_edge_weights_) rows.edges.weights.push_back(weight);
        rows.fingerprints += core::edge_fingerprint(v, u, weight);
      }
      rows.edges.starts.push_back(std::ssize(rows.edges.neighbours));
    });
    return rows;
  }

  /// Throws for the first edge to one of these rows that the row does not list alike.
  void require_mirrors(const MetisRows& rows, const core::RowRanges& ranges) {
    const int* const neighbours = rows.edges.neighbours.data();
    for_each_line([&](int v) {
      read_vertex(v);
      for (const auto& [u, weight] : ends_) {
        if (!ranges.holds(u)) continue;
        const int row = u - ranges.first();
        const int* const end = neighbours + rows.edges.starts[row + 1];
        const int* const mirror = std::lower_bound(neighbours + rows.edges.starts[row], end, v);
        if (mirror == end || *mirror != v) {
          lines_.fail(fmt::format("the edge from {} to {} is one-sided: line {} does not list it", v + 1, u + 1,
                                  rows.line_numbers[row]));
        }
        if (const double other = rows.weight(mirror - neighbours); other != weight) {
          lines_.fail(fmt::format("the edge from {} to {} has the weight {}, and on line {} the weight {}", v + 1,
                                  u + 1, weight, rows.line_numbers[row], other));
        }
      }
    });
  }

  void require_count(Index ends) const {
    if (ends != 2 * edges_)
      lines_.fail(fmt::format("the header names {} edges, and the file has {}", edges_, ends / 2), header_line_);
  }

 private:
  template <class F> void for_each_line(const F& visit) {
    for (int v = 0; v < order_; ++v) {
      if (!next_line())
        lines_.fail(fmt::format("the file ends after {} of the {} vertices that the header names", v, order_));
      visit(v);
    }
    while (next_line()) {
      if (has_word()) lines_.fail(fmt::format("the header names only {} vertices", order_));
    }
  }

  /// An empty line is a vertex without edges, so only comments are skipped.
  bool next_line() {
    while (const auto line = lines_.next()) {
      rest_ = *line;
      if (!has_word() || rest_.front() != '%') return true;
    }
    return false;
  }

  bool has_word() {
    while (!rest_.empty() && (rest_.front() == ' ' || rest_.front() == '\t')) rest_.remove_prefix(1);
    return !rest_.empty();
  }

  Index number(const char* what, Index least, Index most) {
    if (!has_word()) lines_.fail(fmt::format("{} is missing", what));
    std::size_t length = 0;
    while (length < rest_.size() && rest_[length] != ' ' && rest_[length] != '\t') ++length;
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    const std::optional<Index> value = parse_integer(word);
    if (!value || *value < least || *value > most) {
      lines_.fail(fmt::format("{} is {}{}, not a whole number from {} to {}", what,
                              value.value_or(0) < 0 ? "negative: " : "", quoted(word), least, most));
    }
    return *value;
  }

  void read_header() {
    do {
      if (!next_line()) lines_.fail("the file has no header");
    } while (!has_word());
    header_line_ = lines_.number();
    order_ = static_cast<int>(number("the number of vertices", 0, most_vertices));
    edges_ = number("the number of edges", 0, heaviest);
    const Index format = has_word() ? number("the format", 0, 111) : 0;
    if (format % 10 > 1 || format / 10 % 10 > 1)
      lines_.fail(fmt::format("the format {} has digits other than 0 and 1", format));
    has_sizes_ = format >= 100;
    has_edge_weights_ = format % 10 == 1;
    const Index given = has_word() ? number("the number of weights of a vertex", 0, 1000) : 0;
    if (format / 10 % 10 == 0 && given > 1)
      lines_.fail("the header names several weights of a vertex, and its format none");
    weights_each_ = format / 10 % 10 == 1 ? std::max<Index>(given, 1) : 0;
    if (has_word()) lines_.fail("the header has more than four numbers");
  }

  void read_vertex(int v) {
    weights_.clear();
    ends_.clear();
    if (has_sizes_) number("the size of the vertex", 0, heaviest);
    for (Index k = 0; k < weights_each_; ++k)
      weights_.push_back(static_cast<double>(number("a weight of the vertex", 0, heaviest)));
    while (has_word()) {
      const Index u = number("a neighbour", 1, order_) - 1;
      if (u == v) lines_.fail(fmt::format("vertex {} is its own neighbour", v + 1));
      ends_.emplace_back(u, has_edge_weights_ ? number("the weight of an edge", 1, heaviest) : 1);
    }
    std::ranges::sort(ends_);
    const auto twice = std::ranges::adjacent_find(ends_, {}, &End::first);
    if (twice != ends_.end()) lines_.fail(fmt::format("vertex {} has the neighbour {} twice", v + 1, twice->first + 1));
  }

  using End = std::pair<int, double>;  ///< a neighbour, and the edge's weight

  Lines lines_;
  std::string_view rest_;
  int order_ = 0;
  Index header_line_ = 0, edges_ = 0, weights_each_ = 0;
  bool has_sizes_ = false, has_edge_weights_ = false;
  std::vector<double> weights_;  ///< of the vertex that was read last
  std::vector<End> ends_;        ///< likewise
};

/// A large file is read only when it is used, since a rank that partitions it needs only its own rows.
class Metis final : public Source {
 public:
  explicit Metis(std::string path) : path_(std::move(path)) {
    constexpr std::uintmax_t largest_small_file = 1 << 18;
    const MetisReader header(path_);
    shape = {header.order(), header.order()};
    is_graph = true;
    sparse_entries = static_cast<double>(2 * header.edges());
    weights_each_ = header.weights_each();
    if (header.has_sizes()) notes.emplace_back("the vertices' sizes are ignored, since the cut is what is minimised");
    if (std::filesystem::file_size(path_) > largest_small_file) return;
    whole_ = read(core::RowRanges(header.order()));
    vertex_weights.assign(whole_->vertex_weights.begin(), whole_->vertex_weights.end());
    is_small_ = true;
  }

  void visit_entries(const EntryVisitor& visit) const override {
    if (!whole_) whole_ = read(core::RowRanges(static_cast<int>(shape.rows)));
    for (Index v = 0; v < shape.rows; ++v)
      whole_->edges.for_each_edge(v, [&](int u, double weight) { visit({v, u, weight}); });
  }

  std::optional<core::InputGraph> graph() const {
    if (is_small_) return std::nullopt;
    const auto order = static_cast<int>(shape.rows);
    const auto ranges = core::RowRanges::balanced(
        order, order + *sparse_entries, [&](const core::RowRanges::Tally& tally) { reader().measure(tally); });
    const core::BudgetedBuffers budgeted;
    const MetisRows own = read(ranges);
    const bool is_weighted = ranges.sum(own.edges.weights.size()) > 0;
    const core::GivenRows<Index, int> rows{ranges,
                                           own.edges.starts.data(),
                                           own.edges.neighbours.data(),
                                           is_weighted ? own.edges.weights.data() : nullptr,
                                           is_weighted,
                                           false};
    return core::InputGraph(name, rows, std::span<const double>(own.vertex_weights), weights_each_);
  }

 private:
  MetisReader reader() const {
    MetisReader fresh(path_);
    if (fresh.order() != shape.rows || fresh.weights_each() != weights_each_)
      throw std::invalid_argument(fmt::format("{} has changed since it was opened", path_));
    return fresh;
  }

  /// Edges are searched for their mirrors only if the fingerprints show that one is missing.
  MetisRows read(const core::RowRanges& ranges) const {
    MetisRows rows;
    ranges.validate([&] { rows = reader().read(ranges); });
    if (ranges.sum(rows.fingerprints) != 0) {
      ranges.validate([&] { reader().require_mirrors(rows, ranges); });
      throw std::invalid_argument(fmt::format("{} differs between the ranks, or has changed while it was read", path_));
    }
    const Index ends = ranges.sum(rows.edges.starts.back());
    ranges.validate([&] { reader().require_count(ends); });
    return rows;
  }

  std::string path_;
  Index weights_each_ = 0;
  bool is_small_ = false;
  mutable std::optional<MetisRows> whole_;
};

}  // namespace

std::unique_ptr<Source> open_metis(const std::string& path) { return std::make_unique<Metis>(path); }

std::optional<core::InputGraph> read_metis_graph(const Source& source) {
  const auto* const file = dynamic_cast<const Metis*>(&source);
  return file != nullptr ? file->graph() : std::nullopt;
}

}  // namespace starla::io
