// Between libstarla and the module that calls the HDF5 library. That library brings dozens of others, so it is loaded
// only for a run that names an HDF5 file.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "starla/files.hpp"

namespace starla::hdf5 {

/// A dataset, which stays open as long as one of its functions lives. Any thread may call them.
struct Dataset {
  std::int64_t rows = 0, cols = 0;
  Precision precision = Precision::f64;
  /// Both take a block whose entries have that precision, and lie by rows without gaps.
  struct Block {
    std::int64_t top, left, rows, cols;
    void* entries;
  };
  std::function<void(const Block&)> read = {}, write = {};
  /// After the last write.
  std::function<void()> flush = {};
};

/// Its functions throw an Error whose message does not name the file.
struct Module {
  std::vector<StoredArray> (*list)(const std::string& path);
  Dataset (*open)(const std::string& path, const std::string& name);
  /// Throws unless a dataset of this name may be written to the file.
  void (*require_place)(const std::string& path, const std::string& name);
  /// In the place of any dataset with this name. A file without bytes becomes a new HDF5 file.
  Dataset (*create)(const std::string& path, const std::string& name, std::int64_t rows, std::int64_t cols,
                    Precision precision);
};

}  // namespace starla::hdf5

extern "C" __attribute__((visibility("default"))) const starla::hdf5::Module starla_hdf5_module;
