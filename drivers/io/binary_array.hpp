#pragma once

#include "drivers/io/block_source.hpp"

namespace starla::io {

/// How an entry is stored.
struct StoredType {
  std::string_view numpy_code, safetensors_code;  ///< empty in a format that lacks it
  Index bytes;
  Precision precision;
  bool is_native;  ///< whether it is that precision's own type
  void (*decode)(const std::byte* bytes, Index count, bool swapped, Number* into);
};

/// Null where no type has that code.
const StoredType* find_type(std::string_view StoredType::*format, std::string_view code);

/// What precedes the entries in a .npy file.
std::string npy_header(Precision precision, bool is_by_columns, const std::vector<Index>& extents);

class BinaryArray;
std::unique_ptr<BinaryArray> open_npy_of_any_shape(const std::string& path);

/// An array in a file, behind a header that a subclass reads. It is read block by block, so no second copy is held.
class BinaryArray : public BlockSource {
 public:
  explicit BinaryArray(const std::string& path);
  BinaryArray(const BinaryArray&) = delete;
  BinaryArray& operator=(const BinaryArray&) = delete;
  ~BinaryArray() override;

  void read_stored(core::Position corner, const ArrayView& into) const final;
  /// Reads `count` entries that follow each other in storage.
  void read(Index first, Index count, Number* into) const;

  const std::vector<Index>& extents() const { return extents_; }

 protected:
  [[noreturn]] void fail(const std::string& cause) const;
  Index file_bytes() const;
  void read_bytes(Index offset, Index bytes, void* into) const;
  /// Sets the shape and the precision, and gives the size in bytes. A vector is a column, and so is a whole batch.
  long double describe(const StoredType& type, std::vector<Index> extents, bool may_be_batch = false);

  Index data_start_ = 0;
  bool swapped_ = false;

 private:
  std::vector<Index> extents_;
  int file_;
  const StoredType* type_ = nullptr;
};

}  // namespace starla::io
