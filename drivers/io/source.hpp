// Where a matrix comes from.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "drivers/io/any_matrix.hpp"
#include "starla/files.hpp"

namespace starla::io {

struct Triplet {
  Index row, col;
  Number value;
};
using EntryVisitor = std::function<void(const Triplet&)>;

struct Source {
  virtual ~Source() = default;
  /// Sets the entries of a zero matrix of this shape. Each rank handles its own tiles.
  virtual void fill(const AnyMatrix& matrix) const;
  /// Of a source that is sparse or in text, in any order. Entries in one place are to be added up.
  virtual void visit_entries(const EntryVisitor& /*visit*/) const {}

  std::string name;
  Shape shape;
  Precision precision = Precision::f64;  ///< the input's own
  std::optional<double> sparse_entries;  ///< at most; nothing for a dense source
  bool is_graph = false;                 ///< its entries are edges' weights
  std::vector<double> vertex_weights;    ///< of a graph that has any, vertex by vertex
  std::vector<std::string> notes;        ///< of what was skipped or assumed
};

/// A generator, or a file by its extension.
std::unique_ptr<Source> open(const std::string& input, std::uint64_t seed);

std::unique_ptr<Source> open_generator(const std::string& spelling, std::uint64_t seed);
std::unique_ptr<Source> open_matrix_market(const std::string& path);
std::unique_ptr<Source> open_metis(const std::string& path);
std::unique_ptr<Source> open_npy(const std::string& path);
/// `named_separator` is the one that the file's extension stands for.
std::unique_ptr<Source> open_table(const std::string& path, char named_separator);
/// Without a name, the file must have just one.
std::unique_ptr<Source> open_safetensors(const std::string& path, const std::optional<std::string>& tensor);
/// A .safetensors file whose header is read once for all of its tensors.
struct TensorFile {
  explicit TensorFile(const std::string& path);

  std::vector<StoredArray> tensors;
  std::function<std::shared_ptr<const Source>(const std::string& tensor)> open;
};
void require_regular_file(const std::string& path);
/// Whether it is FILE.safetensors:TENSOR.
bool names_a_tensor(const std::string& input);

std::string lower_case(std::string_view text);

}  // namespace starla::io
