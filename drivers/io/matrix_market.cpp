// Reads the Matrix Market exchange format, with the vector object and the looser spellings in common use.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "codelets/base/huge_pages.hpp"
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

/// With its mirror image, if it has one.
void visit_with_image(const Triplet& entry, Symmetry symmetry, const EntryVisitor& visit) {
  visit(entry);
  if (symmetry != Symmetry::general && entry.row != entry.col)
    visit({entry.col, entry.row, mirrored(entry.value, symmetry)});
}

/// The array format. It stays in its file, so a rank holds nothing but its own tiles.
struct Dense final : Source {
  void visit_entries(const EntryVisitor& visit) const override;

  std::string path;
};

struct Coordinates final : Source {
  struct Entry {
    int row, col;
    double real;
  };

  void visit_entries(const EntryVisitor& visit) const override {
    for (std::size_t k = 0; k < entries.size(); ++k) {
      const auto [row, col, real] = entries[k];
      visit_with_image({row, col, {real, imaginary_parts.empty() ? 0 : imaginary_parts[k]}}, symmetry, visit);
    }
  }

  Symmetry symmetry = Symmetry::general;
  std::vector<Entry> entries;
  std::vector<double> imaginary_parts;
};

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path), lines_(path) {
    read_banner();
    read_sizes();
  }

  std::unique_ptr<Source> open() {
    std::unique_ptr<Source> source = coordinate_ ? read_coordinates() : open_array();
    source->shape = shape_;
    source->notes = notes_;
    source->precision = field_ == Field::complex ? Precision::c128 : Precision::f64;
    return source;
  }

  /// Columns in full, or from the diagonal down.
  void read_array(Shape expected, const EntryVisitor& visit) {
    if (coordinate_ || shape_ != expected) lines_.fail("the file has changed since it was opened");
    const auto top_of = [&](Index col) {
      return symmetry_ == Symmetry::general ? 0 : col + (symmetry_ == Symmetry::skew ? 1 : 0);
    };
    core::Position at{top_of(0), 0};
    for_each_entry([&] {
      visit_with_image({at.row, at.col, value()}, symmetry_, visit);
      if (++at.row == shape_.rows) at = {top_of(at.col + 1), at.col + 1};
    });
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
      rest_ = {line->data(), line->size()};  // one wide copy would wait for the two narrow stores before it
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

  /// Moves to `end` if a word ends there. Most numbers are written plainly, and need no closer look.
  bool take_up_to(const char* end) {
    if (end == rest_.begin() || (end != rest_.end() && !is_blank(*end))) return false;
    rest_.remove_prefix(end - rest_.begin());
    return true;
  }

  Index integer(const char* what, Index least, Index most) {
    at_end_of_line();
    const auto [plain, length] = leading_digits(rest_);
    const bool is_valid = plain >= least && plain <= most;
    return is_valid && take_up_to(rest_.begin() + length) ? plain : unusual_integer(what, least, most);
  }

  Index unusual_integer(const char* what, Index least, Index most) {
    const std::string_view found = word(what);
    const auto value = parse_integer(found);
    if (!value || *value < least || *value > most) {
      lines_.fail(fmt::format("the {} {} is not a whole number from {} to {}", what, quoted(found), least, most));
    }
    return *value;
  }

  double real(const char* what) {
    at_end_of_line();
    double plain = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), plain);
    const bool is_valid = error == std::errc{} && (field_ != Field::integer || plain == std::trunc(plain));
    return is_valid && take_up_to(end) ? plain : unusual_real(what);
  }

  double unusual_real(const char* what) {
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
    if (!at_end_of_line())
      notes_.push_back(fmt::format("{}: skipped {} at the end of the banner", path_, quoted(rest_)));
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

  /// A bound that follows from the size of the file, whatever it claims. Deflate packs at most 1032 bytes into one.
  Index most_entries(bool unpacked) const {
    return static_cast<Index>(std::filesystem::file_size(path_)) * (unpacked && lines_.is_compressed() ? 1032 : 1) /
           (coordinate_ ? 4 : 2);
  }

  template <class F> void for_each_entry(F read_entry) {
    for (Index k = 0; k < count_; ++k) {
      if (!next_content()) lines_.fail(fmt::format("the file ends after {} of its {} entries", k, count_));
      read_entry();
      end_line();
    }
    if (next_content()) lines_.fail(fmt::format("there are more entries than the {} that the sizes call for", count_));
  }

  std::unique_ptr<Source> open_array() {
    if (count_ > most_entries(true)) read_array(shape_, [](const Triplet&) {});  // fails at the place
    auto dense = std::make_unique<Dense>();
    dense->path = path_;
    return dense;
  }

  std::unique_ptr<Source> read_coordinates() {
    auto sparse = std::make_unique<Coordinates>();
    sparse->symmetry = symmetry_;
    core::reserve_on_huge_pages(sparse->entries, std::min(count_, most_entries(false)));
    std::vector<std::array<Index, 3>> above;  // the mirrored place, and the line
    Index images = 0;
    for_each_entry([&] {
      const Triplet entry{integer("row", 1, shape_.rows) - 1, vector_ ? 0 : integer("column", 1, shape_.cols) - 1,
                          value()};
      sparse->entries.push_back({static_cast<int>(entry.row), static_cast<int>(entry.col), entry.value.re});
      if (field_ == Field::complex) sparse->imaginary_parts.push_back(entry.value.im);
      if (symmetry_ == Symmetry::general) return;
      if (symmetry_ == Symmetry::skew && entry.row == entry.col && !(entry.value == 0)) {
        lines_.fail("a skew-symmetric matrix has only zeros on its diagonal");
      }
      if (entry.row != entry.col) ++images;
      if (entry.row < entry.col) above.push_back({entry.col, entry.row, lines_.number()});
    });
    if (!above.empty() && std::ssize(above) < images) refuse_twins(sparse->entries, std::move(above));
    sparse->sparse_entries = static_cast<double>(count_ + images);
    return sparse;
  }

  /// Either triangle may be stored, but a pair stored twice would be doubled.
  void refuse_twins(const std::vector<Coordinates::Entry>& entries, std::vector<std::array<Index, 3>> above) const {
    std::sort(above.begin(), above.end());
    for (const auto [row, col, real] : entries) {
      const auto twin = std::lower_bound(above.begin(), above.end(), std::array<Index, 3>{row, col, 0});
      if (twin != above.end() && (*twin)[0] == row && (*twin)[1] == col) {
        lines_.fail(fmt::format("both ({0}, {1}) and ({1}, {0}) are stored, so the banner should say 'general'",
                                row + 1, col + 1),
                    (*twin)[2]);
      }
    }
  }

  std::string path_;
  Lines lines_;
  std::string_view rest_;
  std::vector<std::string> notes_;
  bool vector_ = false, coordinate_ = false;
  Field field_ = Field::real;
  Symmetry symmetry_ = Symmetry::general;
  Shape shape_;
  Index count_ = 0;
};

void Dense::visit_entries(const EntryVisitor& visit) const { Reader(path).read_array(shape, visit); }

}  // namespace

std::unique_ptr<Source> open_matrix_market(const std::string& path) { return Reader(path).open(); }

}  // namespace starla::io
