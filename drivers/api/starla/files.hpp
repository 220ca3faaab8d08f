#pragma once

#include <string_view>

#include "starla/matrix.hpp"

namespace starla {

/// A file or a generator, as Matrix::load takes it, that has been opened. It tells its shape and precision before any
/// entry takes memory. Copies share it.
class MatrixSource {
 public:
  /// It uses the seed and the notes of the options.
  MatrixSource(const Runtime& runtime, const std::string& input, const MatrixOptions& options = {});
  /// Whether it spells a generator or a tensor in a file, rather than a plain path.
  static bool is_spelled(const std::string& input);

  Precision precision() const;
  /// It is read when a function uses it, in the tiles that suit that function. A sparse one stays sparse in an
  /// Operator.
  Matrix matrix(const MatrixOptions& options = {}) const;

 private:
  struct Data;
  std::shared_ptr<const Data> data_;
};

/// Throws what Matrix::save would for a bad name, so that a long run does not end on it.
void require_matrix_file(const Runtime& runtime, const std::string& path);

/// The first rank writes the file, which replaces an older one only when it is complete. Without text, it only tries
/// whether it could.
void save_text_file(const Runtime& runtime, std::optional<std::string_view> text, const std::string& path);

}  // namespace starla
