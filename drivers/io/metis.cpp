// Reads METIS's graph format: a header "VERTICES EDGES [FORMAT [WEIGHTS]]", then a line for each vertex.
#include <fmt/format.h>

#include <algorithm>

#include "drivers/io/lines.hpp"
#include "drivers/io/numbers.hpp"
#include "drivers/io/source.hpp"

namespace starla::io {
namespace {

constexpr Index most_vertices = std::numeric_limits<int>::max() - 2;
constexpr Index heaviest = Index{1} << 50;

/// Memory grows with the lines that are there, not with what the header claims.
class Metis final : public Source {
 public:
  explicit Metis(const std::string& path) : lines_(path) {
    read_header();
    while (std::ssize(line_numbers_) < shape.rows) {
      if (!next_line()) {
        lines_.fail(fmt::format("the file ends after {} of the {} vertices that the header names", line_numbers_.size(),
                                shape.rows));
      }
      read_vertex();
    }
    while (next_line()) {
      if (has_word()) lines_.fail(fmt::format("the header names only {} vertices", shape.rows));
    }
    for (Index v = 0; v < shape.rows; ++v) require_mirrors(v);
    if (std::ssize(ends_) != 2 * edges_)
      lines_.fail(fmt::format("the header names {} edges, and the file has {}", edges_, ends_.size() / 2),
                  header_line_);
    is_graph = true;
    sparse_entries = static_cast<double>(ends_.size());
    if (has_sizes_) notes.emplace_back("the vertices' sizes are ignored, since the cut is what is minimised");
  }

  void visit_entries(const EntryVisitor& visit) const override {
    for (Index v = 0; v < shape.rows; ++v) {
      for (Index k = starts_[v]; k < starts_[v + 1]; ++k)
        visit({v, ends_[k].first, static_cast<double>(ends_[k].second)});
    }
  }

 private:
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
    shape.rows = shape.cols = number("the number of vertices", 0, most_vertices);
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

  void read_vertex() {
    const Index v = std::ssize(line_numbers_);
    line_numbers_.push_back(lines_.number());
    if (has_sizes_) number("the size of the vertex", 0, heaviest);
    for (Index k = 0; k < weights_each_; ++k)
      vertex_weights.push_back(static_cast<double>(number("a weight of the vertex", 0, heaviest)));
    while (has_word()) {
      const Index u = number("a neighbour", 1, shape.rows) - 1;
      if (u == v) lines_.fail(fmt::format("vertex {} is its own neighbour", v + 1));
      ends_.emplace_back(u, has_edge_weights_ ? number("the weight of an edge", 1, heaviest) : 1);
    }
    const auto row = ends_.begin() + starts_.back();
    std::sort(row, ends_.end());
    const auto twice = std::adjacent_find(row, ends_.end(), [](End a, End b) { return a.first == b.first; });
    if (twice != ends_.end()) lines_.fail(fmt::format("vertex {} has the neighbour {} twice", v + 1, twice->first + 1));
    starts_.push_back(std::ssize(ends_));
  }

  void require_mirrors(Index v) const {
    for (Index k = starts_[v]; k < starts_[v + 1]; ++k) {
      const auto [u, weight] = ends_[k];
      const auto end = ends_.begin() + starts_[u + 1];
      const auto mirror = std::lower_bound(ends_.begin() + starts_[u], end, End(v, 0));
      if (mirror == end || mirror->first != v) {
        lines_.fail(fmt::format("the edge from {} to {} is one-sided: line {} does not list it", v + 1, u + 1,
                                line_numbers_[u]),
                    line_numbers_[v]);
      }
      if (mirror->second != weight) {
        lines_.fail(fmt::format("the edge from {} to {} has the weight {}, and on line {} the weight {}", v + 1, u + 1,
                                weight, line_numbers_[u], mirror->second),
                    line_numbers_[v]);
      }
    }
  }

  using End = std::pair<Index, Index>;  ///< a neighbour, and the edge's weight

  Lines lines_;
  std::string_view rest_;
  Index header_line_ = 0, edges_ = 0, weights_each_ = 0;
  bool has_sizes_ = false, has_edge_weights_ = false;
  std::vector<Index> starts_{0}, line_numbers_;
  std::vector<End> ends_;
};

}  // namespace

std::unique_ptr<Source> open_metis(const std::string& path) { return std::make_unique<Metis>(path); }

}  // namespace starla::io
