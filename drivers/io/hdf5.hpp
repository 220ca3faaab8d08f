// The datasets of HDF5 files, as inputs and outputs.
#pragma once

#include "drivers/hdf5/module.hpp"
#include "drivers/io/source.hpp"

namespace starla::io {

/// FILE.h5:DATASET, or the file alone.
struct DatasetName {
  /// Nothing for a file of another format.
  static std::optional<DatasetName> of(const std::string& spelling);

  std::string file;
  std::string dataset;  ///< without a leading slash, and empty if none is named
};

std::vector<StoredArray> list_datasets(const std::string& file);
/// Without the name of a dataset, the file must have just one.
std::unique_ptr<Source> open_dataset(const DatasetName& name);

/// Throws what writing would for a bad name.
void require_place_for_dataset(const DatasetName& name);

/// Writes a dataset to `copy`, a file that is to replace the named one.
class DatasetWriter {
 public:
  DatasetWriter(const DatasetName& name, const std::string& copy, Shape shape, Precision precision);

  /// The rows that follow those written so far.
  void write_rows(const ConstArrayView& rows);
  void finish();

 private:
  DatasetName name_;
  hdf5::Dataset dataset_;
  Index written_ = 0;
};

}  // namespace starla::io
