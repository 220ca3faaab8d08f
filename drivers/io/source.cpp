#include "drivers/io/source.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "drivers/io/hdf5.hpp"
#include "tasks/job.hpp"

namespace starla::io {

void Source::fill(const AnyMatrix& matrix) const {
  constexpr Index batch = 1 << 18;
  const auto fill_tiles = [&]<class T>(const core::Matrix<T>& a) {
    const Index size = a.tile_size();
    std::map<std::pair<Index, Index>, std::vector<Triplet>> by_tile;
    const auto add_batch = [&] {
      core::throw_if_interrupted();
      for (const auto& tile : std::exchange(by_tile, {})) {
        a(tile.first.first, tile.first.second).write([&](core::View<T> entries) {
          for (const Triplet& entry : tile.second) {
            T& sum = entries(entry.row, entry.col);
            sum = core::convert<T>(core::convert<Number>(sum) + entry.value);
          }
        });
      }
    };
    Index count = 0;
    visit_entries([&](const Triplet& entry) {
      const auto [i, row] = std::div(entry.row, size);
      const auto [j, col] = std::div(entry.col, size);
      by_tile[{i, j}].push_back({row, col, entry.value});
      if (++count % batch == 0) add_batch();
    });
    add_batch();
  };
  core::job().guard([&] { std::visit(fill_tiles, matrix); });
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

void require_regular_file(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) throw std::invalid_argument(fmt::format("{}: {}", path, std::strerror(errno)));
  if (std::filesystem::is_directory(path)) throw std::invalid_argument(fmt::format("{} is a folder", path));
  if (!std::filesystem::is_regular_file(path))
    throw std::invalid_argument(fmt::format("{} is a pipe or a device, and not a file that can be read twice", path));
}

namespace {

constexpr std::string_view before_tensor = ".safetensors:";

std::unique_ptr<Source> open_file(const std::string& path, const std::optional<std::string>& tensor) {
  require_regular_file(path);
  std::string name = lower_case(path);
  if (name.ends_with(".npy")) return open_npy(path);
  if (name.ends_with(".safetensors")) return open_safetensors(path, tensor);
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  if (name.ends_with(".mtx")) return open_matrix_market(path);
  if (name.ends_with(".graph")) return open_metis(path);
  if (name.ends_with(".csv")) return open_table(path, ',');
  if (name.ends_with(".tsv")) return open_table(path, '\t');
  if (name.ends_with(".txt")) return open_table(path, ' ');
  throw std::invalid_argument(
      fmt::format("{}: the extension must be .npy, .safetensors, .h5, .hdf5, or one of .mtx, .graph, .csv, .tsv and "
                  ".txt with or without .gz",
                  path));
}

}  // namespace

bool names_a_tensor(const std::string& input) { return lower_case(input).find(before_tensor) != std::string::npos; }

std::unique_ptr<Source> open(const std::string& input, std::uint64_t seed) {
  std::unique_ptr<Source> source;
  if (input.starts_with("gen:")) {
    source = open_generator(input, seed);
  } else if (names_a_tensor(input)) {
    const std::size_t start = lower_case(input).find(before_tensor) + before_tensor.size();
    source = open_file(input.substr(0, start - 1), input.substr(start));
  } else if (const std::optional<DatasetName> dataset = DatasetName::of(input)) {
    source = open_dataset(*dataset);
  } else {
    source = open_file(input, {});
  }
  source->name = input;
  return source;
}

}  // namespace starla::io
