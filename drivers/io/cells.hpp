// The cells of a table in text.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "drivers/io/any_matrix.hpp"

namespace starla::io {

/// Without their quotes and the blanks around them. A space for `separator` stands for any run of blanks.
void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells);

struct Cell {
  Number value;
  char mark = 0;           ///< the decimal point or comma, if there is one
  bool may_group = false;  ///< the mark could set off thousands, as in 12,345
  bool is_complex = false;
};

/// Takes either decimal mark, and complex numbers such as 1+2j, 1+2i and (1+2j).
std::optional<Cell> parse_cell(std::string_view text);

}  // namespace starla::io
