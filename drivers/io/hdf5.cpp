#include "drivers/io/hdf5.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "codelets/base/errors.hpp"
#include "drivers/io/memory_array.hpp"

namespace starla::io {
namespace {

const hdf5::Module& load_hdf5() {
  void* const library = dlopen("$ORIGIN/libstarla_hdf5.so", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw Error(
        Error::Kind::input,
        fmt::format("this Starla has no HDF5; build it from source with libhdf5-dev installed ({})", dlerror()));
  return *static_cast<const hdf5::Module*>(dlsym(library, "starla_hdf5_module"));
}

/// Calls f(the module), and puts the name in front of its messages.
template <class F> auto with_hdf5(const DatasetName& name, F f) try {
  static const hdf5::Module& loaded = load_hdf5();
  return f(loaded);
} catch (const Error& error) {
  const std::string message =
      fmt::format("{}{}{}: {}", name.file, name.dataset.empty() ? "" : ":", name.dataset, error.what());
  if (error.kind() == Error::Kind::resources) throw core::ResourceError(message);
  throw std::invalid_argument(message);
}

class DatasetSource final : public BlockSource {
 public:
  explicit DatasetSource(DatasetName given) : name_(std::move(given)) {
    dataset_ = with_hdf5(name_, [&](const hdf5::Module& hdf5) { return hdf5.open(name_.file, name_.dataset); });
    shape = {dataset_.rows, dataset_.cols};
    precision = dataset_.precision;
    by_rows = true;
  }

  // The stored array is the transpose, so its rows are the dataset's columns.
  void read_stored(core::Position corner, const ArrayView& into) const override {
    const Shape stored{into.rows, into.cols};
    if (stored.size() == 0) return;
    std::vector<std::byte> block(stored.size() * bytes_of(precision));
    with_hdf5(name_, [&](const hdf5::Module&) {
      dataset_.read({corner.col, corner.row, into.cols, into.rows, block.data()});
    });
    convert(by_columns(block.data(), precision, stored), into);
  }

 private:
  DatasetName name_;
  hdf5::Dataset dataset_;
};

std::string only_dataset_of(const std::string& file) {
  constexpr std::size_t most_shown = 12;
  std::vector<std::string> names;
  for (const StoredArray& dataset : list_datasets(file)) names.push_back(dataset.name);
  if (names.size() == 1) return names[0];
  if (names.empty()) throw std::invalid_argument(fmt::format("{}: the file has no dataset", file));
  if (const std::size_t count = names.size(); count > most_shown) {
    names.resize(most_shown);
    names.push_back(fmt::format("and {} more", count - most_shown));
  }
  throw std::invalid_argument(
      fmt::format("{0}: name one of the datasets, as {0}:DATASET; the file has {1}", file, fmt::join(names, ", ")));
}

}  // namespace

std::optional<DatasetName> DatasetName::of(const std::string& spelling) {
  const std::string lower = lower_case(spelling) + ":";
  const std::size_t dot = std::min(lower.find(".h5:"), lower.find(".hdf5:"));
  if (dot == std::string::npos) return std::nullopt;
  const std::size_t colon = lower.find(':', dot);
  const std::filesystem::path dataset = spelling.substr(std::min(colon + 1, spelling.size()));
  return DatasetName{spelling.substr(0, colon), dataset.lexically_normal().relative_path()};
}

std::vector<StoredArray> list_datasets(const std::string& file) {
  require_regular_file(file);
  return with_hdf5({file}, [&](const hdf5::Module& hdf5) { return hdf5.list(file); });
}

std::unique_ptr<Source> open_dataset(const DatasetName& name) {
  require_regular_file(name.file);
  return std::make_unique<DatasetSource>(name.dataset.empty() ? DatasetName{name.file, only_dataset_of(name.file)}
                                                              : name);
}

void require_place_for_dataset(const DatasetName& name) {
  with_hdf5(name, [&](const hdf5::Module& hdf5) {
    if (name.dataset.empty() || name.dataset.ends_with('/') || name.dataset.starts_with('.'))
      throw Error(Error::Kind::input, fmt::format("a result needs the name of a dataset, as in {}:DATASET", name.file));
    std::error_code missing;
    if (std::filesystem::file_size(name.file, missing) > 0 && !missing) hdf5.require_place(name.file, name.dataset);
  });
}

DatasetWriter::DatasetWriter(const DatasetName& name, const std::string& copy, Shape shape, Precision precision)
    : name_(name) {
  dataset_ = with_hdf5(name, [&](const hdf5::Module& hdf5) {
    return hdf5.create(copy, name.dataset, shape.rows, shape.cols, precision);
  });
}

void DatasetWriter::write_rows(const ConstArrayView& rows) {
  std::vector<std::byte> block(rows.rows * rows.cols * bytes_of(dataset_.precision));
  convert(rows.transposed(), {block.data(), dataset_.precision, rows.cols, rows.rows, 1, rows.cols});
  with_hdf5(name_, [&](const hdf5::Module&) { dataset_.write({written_, 0, rows.rows, rows.cols, block.data()}); });
  written_ += rows.rows;
}

void DatasetWriter::finish() {
  with_hdf5(name_, [&](const hdf5::Module&) { dataset_.flush(); });
  dataset_ = {};
}

}  // namespace starla::io
