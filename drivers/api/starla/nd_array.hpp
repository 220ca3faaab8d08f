// Arrays of any number of dimensions, as .npy files hold batches.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "starla/batch.hpp"

namespace starla {

/// It owns its entries, which lie on the host in C's order. Its last two dimensions are a matrix, unless it has fewer.
class NdArray {
 public:
  using Extents = std::vector<std::int64_t>;

  NdArray(Extents extents, Precision precision);

  /// From a .npy file of any dimensions, or from any other input of Matrix::load. 16 bits become FP32.
  static NdArray load(const Runtime& runtime, const std::string& input, const MatrixOptions& options = {});
  /// Whether the input is a .npy file with more than two dimensions.
  static bool is_batch_file(const std::string& input);

  const Extents& extents() const { return extents_; }
  Precision precision() const { return precision_; }
  /// The dimensions before those of the matrix.
  Extents leading() const;

  /// Its matrices, where a vector counts as a column.
  Batch batch();
  /// The same entries with other extents.
  NdArray reshaped(Extents extents) &&;
  /// A copy whose members are repeated to these leading dimensions, by NumPy's rules of broadcasting.
  NdArray broadcast(const Extents& leading) const;

  /// The whole of a .npy file, for FileGroup::save_text.
  std::string npy() const;

 private:
  Extents extents_;
  Precision precision_;
  std::vector<std::byte> bytes_;
};

}  // namespace starla
