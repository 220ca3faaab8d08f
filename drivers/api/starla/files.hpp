#pragma once

#include <functional>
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

struct StoredArray {
  std::string name;  ///< of a tensor; empty for a file's only matrix
  std::string type;  ///< as a .safetensors file spells it, and otherwise the name of its precision
  std::vector<std::int64_t> shape;
};

/// All tensors of a .safetensors file, or the matrix of any other input. It uses the notes of the options.
std::vector<StoredArray> list_arrays(const Runtime& runtime, const std::string& input,
                                     const MatrixOptions& options = {});

/// A .safetensors file, of which any threads may take many matrices.
struct Checkpoint {
  Checkpoint(const Runtime& runtime, const std::string& path);

  std::vector<StoredArray> tensors;
  /// The matrix is read when a function uses it.
  std::function<Matrix(const std::string& tensor, const MatrixOptions& options)> matrix;
};

/// Files that appear together or not at all. The first rank writes them.
class FileGroup {
 public:
  explicit FileGroup(const Runtime& runtime);

  /// These throw what saving would for a bad name, so that a long run does not end on it. They also refuse a second
  /// name for one file.
  void require_matrix_file(const std::string& path);
  void require_text_file(const std::string& path);

  void save(const Matrix& matrix, const std::string& path);
  void save_text(std::string_view text, const std::string& path);
  /// Gives all that were saved their names. Without it they leave nothing.
  void commit();

 private:
  struct Data;
  std::shared_ptr<Data> data_;
};

}  // namespace starla
