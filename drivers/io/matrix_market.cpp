// Reads the Matrix Market exchange format, with the vector object and the looser spellings in common use.
#include <fmt/format.h>

#include <algorithm>

#include "drivers/io/array.hpp"
#include "drivers/io/lines.hpp"
#include "drivers/io/numbers.hpp"
#include "drivers/io/source.hpp"

namespace starla::io {
namespace {

enum class Field { real, integer, complex, pattern };
enum class Symmetry { general, symmetric, skew, hermitian };

Number mirrored(Number value, Symmetry symmetry) {
  if (symmetry == Symmetry::skew) return -value;
  return symmetry == Symmetry::hermitian ? conj(value) : value;
}

/// The array format: columns in full, or from the diagonal down.
struct Dense final : ArraySource {
  void read(Index first, Index count, Number* into) const override {
    for (Index k = 0; k < count; ++k) {
      const auto [col, row] = std::div(first + k, shape.rows);
      if (symmetry == Symmetry::general)
        into[k] = stored(first + k);
      else if (symmetry == Symmetry::skew && row == col)
        into[k] = 0;
      else
        into[k] = row >= col ? packed(row, col) : mirrored(packed(col, row), symmetry);
    }
  }
  Number stored(Index k) const {
    return is_complex(precision) ? Number(parts[2 * k], parts[2 * k + 1]) : Number(parts[k]);
  }
  Number packed(Index i, Index j) const {
    const Index gap = symmetry == Symmetry::skew ? 1 : 0;
    return stored(j * (shape.rows - gap) - j * (j - 1) / 2 + i - j - gap);
  }

  Symmetry symmetry = Symmetry::general;
  std::vector<double> parts;
};

struct Triplets final : Source {
  void visit_entries(const EntryVisitor& visit) const override { std::for_each(entries.begin(), entries.end(), visit); }

  std::vector<Triplet> entries;
};

class Reader {
 public:
  explicit Reader(const std::string& path) : lines_(path) {}

  std::unique_ptr<Source> read() {
    read_banner();
    read_sizes();
    std::unique_ptr<Source> source = coordinate_ ? read_triplets() : read_array();
    if (next_content()) lines_.fail(fmt::format("there are more entries than the {} that the sizes call for", count_));
    source->shape = shape_;
    source->precision = field_ == Field::complex ? Precision::c128 : Precision::f64;
    return source;
  }

 private:
  static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }

  bool at_end_of_line() {
    while (!rest_.empty() && is_blank(rest_.front())) rest_.remove_prefix(1);
    return rest_.empty();
  }

  /// Moves past comments and empty lines.
  bool next_content() {
    while (const auto line = lines_.next()) {
      rest_ = *line;
      if (!at_end_of_line() && rest_.front() != '%') return true;
    }
    return false;
  }

  std::string_view word(const char* what) {
    if (at_end_of_line()) lines_.fail(fmt::format("the {} is missing", what));
    const std::string_view found = rest_.substr(0, std::find_if(rest_.begin(), rest_.end(), is_blank) - rest_.begin());
    rest_.remove_prefix(found.size());
    return found;
  }

  void end_line() {
    if (!at_end_of_line() && rest_.front() != '%')
      lines_.fail(fmt::format("{} is one word too many", quoted(word(""))));
  }

  template <class T> T choice(const char* what, std::initializer_list<std::pair<const char*, T>> choices) {
    const std::string_view found = word(what);
    std::vector<const char*> names;
    for (const auto& [name, value] : choices) {
      if (lower_case(found) == name) return value;
      names.push_back(name);
    }
    lines_.fail(fmt::format("the {} {} is none of {}", what, quoted(found), fmt::join(names, ", ")));
  }

  Index integer(const char* what, Index least, Index most) {
    const std::string_view found = word(what);
    const auto value = parse_integer(found);
    if (!value || *value < least || *value > most) {
      lines_.fail(fmt::format("the {} {} is not a whole number from {} to {}", what, quoted(found), least, most));
    }
    return *value;
  }

  double real(const char* what) {
    const std::string_view found = word(what);
    const auto value = parse_real(found);
    if (!value) lines_.fail(fmt::format("the {} {} is not a number", what, quoted(found)));
    if (field_ == Field::integer && *value != std::trunc(*value)) {
      lines_.fail(fmt::format("the {} {} is not an integer, as the banner says", what, quoted(found)));
    }
    return *value;
  }

  Number value() {
    if (field_ == Field::pattern) return 1;
    return {real("value"), field_ == Field::complex ? real("imaginary part") : 0};
  }

  void read_banner() {
    do {
      const auto line = lines_.next();
      if (!line) lines_.fail("the file is empty");
      rest_ = *line;
    } while (at_end_of_line());
    const std::string first = lower_case(word("banner"));
    if (first != "%%matrixmarket" && first != "%matrixmarket")
      lines_.fail("the file does not start with %%MatrixMarket");
    vector_ = choice<bool>("object", {{"matrix", false}, {"vector", true}});
    coordinate_ = choice<bool>("format", {{"coordinate", true}, {"array", false}});
    field_ = choice<Field>("field", {{"real", Field::real},
                                     {"double", Field::real},
                                     {"integer", Field::integer},
                                     {"unsigned-integer", Field::integer},
                                     {"complex", Field::complex},
                                     {"pattern", Field::pattern}});
    symmetry_ = choice<Symmetry>("symmetry", {{"general", Symmetry::general},
                                              {"symmetric", Symmetry::symmetric},
                                              {"skew-symmetric", Symmetry::skew},
                                              {"hermitian", Symmetry::hermitian}});
    if (field_ == Field::pattern && !coordinate_) lines_.fail("an array cannot be a pattern");
    if (vector_ && symmetry_ != Symmetry::general) lines_.fail("a vector cannot have a symmetry");
  }

  void read_sizes() {
    constexpr Index most = (Index{1} << 31) - 1;
    if (!next_content()) lines_.fail("the file ends before the sizes");
    shape_ = {integer("number of rows", 0, most), vector_ ? 1 : integer("number of columns", 0, most)};
    if (symmetry_ != Symmetry::general && shape_.rows != shape_.cols) {
      lines_.fail(fmt::format("a {}x{} matrix cannot have a symmetry", shape_.rows, shape_.cols));
    }
    const Index triangle = shape_.rows * (shape_.rows + (symmetry_ == Symmetry::skew ? -1 : 1)) / 2;
    if (coordinate_)
      count_ = integer("number of entries", 0, std::numeric_limits<Index>::max());
    else
      count_ = symmetry_ == Symmetry::general ? shape_.size() : triangle;
    end_line();
  }

  /// Memory grows with what the file holds, not with what it claims.
  template <class F> void for_each_entry(F read_entry) {
    for (Index k = 0; k < count_; ++k) {
      if (!next_content()) lines_.fail(fmt::format("the file ends after {} of its {} entries", k, count_));
      read_entry();
      end_line();
    }
  }

  std::unique_ptr<Source> read_array() {
    auto dense = std::make_unique<Dense>();
    dense->symmetry = symmetry_;
    for_each_entry([&] {
      const Number entry = value();
      dense->parts.push_back(entry.re);
      if (field_ == Field::complex) dense->parts.push_back(entry.im);
    });
    return dense;
  }

  std::unique_ptr<Source> read_triplets() {
    auto sparse = std::make_unique<Triplets>();
    std::vector<std::array<Index, 3>> above;  // the mirrored place, and the line
    for_each_entry([&] {
      const Triplet entry{integer("row", 1, shape_.rows) - 1, vector_ ? 0 : integer("column", 1, shape_.cols) - 1,
                          value()};
      if (symmetry_ == Symmetry::skew && entry.row == entry.col && !(entry.value == 0)) {
        lines_.fail("a skew-symmetric matrix has only zeros on its diagonal");
      }
      if (symmetry_ != Symmetry::general && entry.row < entry.col)
        above.push_back({entry.col, entry.row, lines_.number()});
      sparse->entries.push_back(entry);
    });
    if (symmetry_ != Symmetry::general) add_mirror_images(sparse->entries, std::move(above));
    sparse->sparse_entries = static_cast<double>(sparse->entries.size());
    return sparse;
  }

  /// Either triangle may be stored, but a pair stored twice would be doubled.
  void add_mirror_images(std::vector<Triplet>& entries, std::vector<std::array<Index, 3>> above) const {
    std::sort(above.begin(), above.end());
    for (std::size_t k = 0, stored = entries.size(); k < stored; ++k) {
      const auto [row, col, entry] = entries[k];
      const auto twin = std::lower_bound(above.begin(), above.end(), std::array<Index, 3>{row, col, 0});
      if (twin != above.end() && (*twin)[0] == row && (*twin)[1] == col) {
        lines_.fail(fmt::format("both ({0}, {1}) and ({1}, {0}) are stored, so the banner should say 'general'",
                                row + 1, col + 1),
                    (*twin)[2]);
      }
      if (row != col) entries.push_back({col, row, mirrored(entry, symmetry_)});
    }
  }

  Lines lines_;
  std::string_view rest_;
  bool vector_ = false, coordinate_ = false;
  Field field_ = Field::real;
  Symmetry symmetry_ = Symmetry::general;
  Shape shape_;
  Index count_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_matrix_market(const std::string& path) { return Reader(path).read(); }

}  // namespace starla::io
