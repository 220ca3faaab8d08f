#pragma once

#include <map>
#include <string>

#include "drivers/io/any_matrix.hpp"
#include "drivers/io/output_file.hpp"

namespace starla::io {

/// Files that replace older ones together, and only when all are complete. The first rank writes them, and every rank
/// throws what it does.
class Outputs {
 public:
  /// Throws what saving would for a bad name, or for one that leads to the same file as an earlier one.
  void require(const std::string& path, bool is_text);
  void save(const AnyMatrix& matrix, const std::string& path);
  void save_text(std::string_view text, const std::string& path);
  void commit();

 private:
  /// The datasets of one HDF5 file share its new copy.
  const OutputFile& copy_of(const std::string& path);

  std::map<std::string, std::string> required_;  ///< by their resolved paths
  std::vector<std::unique_ptr<OutputFile>> files_;
};

}  // namespace starla::io
