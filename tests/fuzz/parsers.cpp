// A libFuzzer target for every parser of ours. The first byte of an input chooses the parser.
#include <cstring>
#include <fstream>

#include "drivers/api/internals.hpp"
#include "drivers/cli/expression.hpp"
#include "traces/report/critical_path.hpp"
#include "traces/report/page.hpp"

namespace starla::fuzz {
namespace {

/// Every entry must lie within the shape. A binary array is read only into tiles, which takes far longer.
void read_matrix(const Runtime& runtime, const std::string& input) {
  const auto source = io::open(input, 0);
  const auto [rows, cols] = source->shape;
  if (rows < 0 || cols < 0) std::abort();
  if (std::max(rows, cols) > 100) return;
  const auto require_within = [&](const io::Triplet& entry) {
    if (entry.row < 0 || entry.row >= source->shape.rows || entry.col < 0 || entry.col >= source->shape.cols)
      std::abort();
  };
  if (input.ends_with(".npy") || input.ends_with(".safetensors"))
    detail::Internals::load(detail::Internals::of(runtime), *source, {});
  else if (source->sparse_entries || !input.starts_with("gen:"))
    source->visit_entries(require_within);
}

void parse(char kind, const std::string& text) {
  static const Runtime& runtime = *new Runtime({.cpus = 1, .gpus = 0, .host_memory = 1 << 28});
  const auto file = [&](const char* name) {
    std::remove(name);  // a file system may flush a file that is overwritten
    std::ofstream(name, std::ios::binary) << text;
    return name;
  };
  switch (kind) {
    case 'c': return read_matrix(runtime, file("fuzzed.csv"));
    case 't': return read_matrix(runtime, file("fuzzed.txt"));
    case 'm': return read_matrix(runtime, file("fuzzed.mtx"));
    case 'g': return read_matrix(runtime, file("fuzzed.graph"));
    case 'n': return read_matrix(runtime, file("fuzzed.npy"));
    case 's': return read_matrix(runtime, file("fuzzed.safetensors"));
    case ':': return read_matrix(runtime, "gen:" + text);
    case 'e': cli::parse_expression(text); return;
    case 'd': traces::critical_path({{{0, 1}, 0, 0, 0, "1"}}, file("fuzzed.dot")); return;
    case 'p': file("paje.trace"), traces::page_of(traces::summarise(".", false)); return;
    default: return;
  }
}

}  // namespace
}  // namespace starla::fuzz

// Any other exception than a refusal ends the process, which is a finding.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
  if (size > 0) starla::fuzz::parse(data[0], {data + 1, size - 1});
  return 0;
} catch (const std::invalid_argument&) {
  return 0;
} catch (const starla::Error& error) {
  const bool is_about_room =
      std::strstr(error.what(), "memory") != nullptr || std::strstr(error.what(), "at most") != nullptr;
  if (error.kind() == starla::Error::Kind::input || is_about_room) return 0;
  throw;
}
