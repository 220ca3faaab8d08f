#include "drivers/io/cells.hpp"

#include <algorithm>

#include "drivers/io/lines.hpp"
#include "drivers/io/numbers.hpp"

namespace starla::io {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

std::optional<Cell> parse_real_cell(std::string_view text) {
  constexpr std::string_view minus_sign = "\xE2\x88\x92";
  if (text.starts_with(minus_sign)) return parse_real_cell("-" + std::string(text.substr(minus_sign.size())));
  const auto mark = std::ranges::find_if(text, [](char c) { return c == '.' || c == ','; });
  Cell cell{.mark = mark == text.end() ? '\0' : *mark};
  std::string_view whole(text.begin(), mark);
  const std::string_view fraction = text.substr(std::min(whole.size() + 1, text.size()));
  if (cell.mark == ',' && !is_digits(fraction.substr(0, 1))) return std::nullopt;
  const auto value = cell.mark == ',' ? parse_real(std::string(whole).append(".").append(fraction)) : parse_real(text);
  if (!value) return std::nullopt;
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  cell.value = *value;
  cell.may_group =
      fraction.size() == 3 && whole.size() <= 3 && is_digits(fraction) && is_digits(whole) && whole[0] != '0';
  return cell;
}

}  // namespace

void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  if (separator == ' ') line = trimmed(line);
  for (std::size_t begin = 0, end = 0; begin <= line.size(); begin = end + 1) {
    bool is_quoted = false;
    const auto ends_cell = [&](char c) { return !is_quoted && (c == separator || (separator == ' ' && c == '\t')); };
    for (end = begin; end < line.size() && !ends_cell(line[end]); ++end) is_quoted ^= line[end] == '"';
    std::string_view cell = trimmed(line.substr(begin, end - begin));
    if (separator == ' ' && cell.empty()) continue;
    if (cell.size() >= 2 && (cell.front() == '"' || cell.front() == '\'') && cell.back() == cell.front())
      cell = trimmed(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
  }
}

std::optional<Cell> parse_cell(std::string_view text) {
  if (text.starts_with('(') && text.ends_with("j)")) text = text.substr(1, text.size() - 2);
  if (!text.ends_with('j') && !text.ends_with('i')) return parse_real_cell(text);
  text.remove_suffix(1);
  std::size_t sign = text.find_last_of("+-");
  if (sign != std::string_view::npos && sign > 1 && (text[sign - 1] == 'e' || text[sign - 1] == 'E'))
    sign = text.find_last_of("+-", sign - 1);
  if (sign == std::string_view::npos) return std::nullopt;
  const auto re = parse_real_cell(text.substr(0, sign));
  const auto im = parse_real_cell(text.substr(sign));
  if (!re || !im) return std::nullopt;
  return Cell{{re->value.re, im->value.re}, std::max(re->mark, im->mark), false, true};
}

}  // namespace starla::io
