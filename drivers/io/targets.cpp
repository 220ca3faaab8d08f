#include "drivers/io/targets.hpp"

#include <fmt/format.h>

#include "drivers/io/lines.hpp"
#include "drivers/io/numbers.hpp"

namespace starla::io {
namespace {

/// The first and the last of a number or a range, among `count` things.
std::pair<core::Index, core::Index> numbers_named(std::string_view text, const char* things, core::Index count,
                                                  const Lines& lines) {
  const std::size_t dash = text.find('-');
  const auto first = parse_integer(trimmed(text.substr(0, dash)));
  const auto last = dash == std::string_view::npos ? first : parse_integer(trimmed(text.substr(dash + 1)));
  if (!first || !last || *first > *last || *last >= count) {
    lines.fail(fmt::format("{} is not a number or a rising range among the {}, which go from 0 to {}",
                           quoted(trimmed(text)), things, count - 1));
  }
  return {*first, *last};
}

/// Sets the shares that a line names. The others are 0 so far.
void read_shares(std::string_view line, const Lines& lines, core::Index each, std::vector<double>& shares) {
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos)
    lines.fail(fmt::format("{} is not of the form PART = SHARE, such as 0 = 0.25 or 1-3 = 0.25", quoted(line)));
  const std::string_view word = trimmed(line.substr(equals + 1));
  const double share = parse_real(word).value_or(0);
  if (!(share > 0 && share <= 1))
    lines.fail(fmt::format("the share {} is not a number above 0 and up to 1", quoted(word)));
  const std::string_view names = line.substr(0, equals);
  const std::size_t colon = names.find(':');
  const auto parts = numbers_named(names.substr(0, colon), "parts", std::ssize(shares) / each, lines);
  const auto weights = colon == std::string_view::npos
                           ? std::pair<core::Index, core::Index>(0, each - 1)
                           : numbers_named(names.substr(colon + 1), "weights of a vertex", each, lines);
  for (core::Index part = parts.first; part <= parts.second; ++part)
    std::fill_n(&shares[part * each + weights.first], weights.second - weights.first + 1, share);
}

}  // namespace

std::vector<double> read_targets(const std::string& path, std::int64_t parts, std::int64_t weights_per_vertex) {
  const core::Index each = weights_per_vertex;
  std::vector<double> shares(parts * each);
  Lines lines(path);
  while (const auto line = lines.next()) {
    const std::string_view text = trimmed(line->substr(0, line->find('#')));
    if (!text.empty() && !text.starts_with('%')) read_shares(text, lines, each, shares);
  }
  if (std::ranges::max(shares) == 0) throw std::invalid_argument(path + ": the file names no share");
  for (core::Index j = 0; j < each; ++j) {
    double sum = 0;
    double unnamed = 0;
    for (core::Index part = 0; part < parts; ++part) {
      sum += shares[part * each + j];
      unnamed += shares[part * each + j] == 0 ? 1 : 0;
    }
    if (unnamed > 0 && sum > 1 - 1e-9) {
      throw std::invalid_argument(
          fmt::format("{}: the shares add up to {:.6g}, which leaves nothing for {} more parts", path, sum, unnamed));
    }
    for (core::Index part = 0; part < parts; ++part) {
      if (shares[part * each + j] == 0) shares[part * each + j] = (1 - sum) / unnamed;
    }
  }
  return shares;
}

}  // namespace starla::io
