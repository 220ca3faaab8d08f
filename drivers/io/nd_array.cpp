#include "starla/nd_array.hpp"

#include <fmt/ranges.h>

#include <cstring>
#include <numeric>

#include "drivers/io/binary_array.hpp"
#include "drivers/io/memory_array.hpp"

namespace starla {
namespace {

using core::Index;

Index size_of(const NdArray::Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies());
}

/// Fills `to` in C's order with runs of so many bytes, which lie in `from` at these steps along each dimension.
void gather_runs(const std::byte* from, const NdArray::Extents& extents, const NdArray::Extents& steps, Index bytes,
                 std::byte* to) {
  for (Index k = 0, count = bytes == 0 ? 0 : size_of(extents); k < count; ++k) {
    Index offset = 0;
    for (Index axis = std::ssize(extents) - 1, rest = k; axis >= 0; rest /= extents[axis--])
      offset += rest % extents[axis] * steps[axis];
    std::memcpy(to + k * bytes, from + offset * bytes, bytes);
  }
}

bool is_npy(const std::string& input) { return io::lower_case(input).ends_with(".npy"); }

}  // namespace

NdArray::NdArray(Extents extents, Precision precision) : extents_(std::move(extents)), precision_(precision) {
  try {
    bytes_.resize(size_of(extents_) * io::bytes_of(precision));
  } catch (const std::exception&) {
    throw Error(Error::Kind::resources, fmt::format("there is no memory for a {} array", fmt::join(extents_, "x")));
  }
}

bool NdArray::is_batch_file(const std::string& input) try {
  if (!is_npy(input)) return false;
  io::require_regular_file(input);
  return io::open_npy_of_any_shape(input)->extents().size() > 2;
} catch (const std::invalid_argument&) {
  return false;  // whatever reads it reports the fault
}

NdArray NdArray::load(const Runtime& runtime, const std::string& input, const MatrixOptions& options) try {
  if (!is_npy(input)) {
    const Matrix matrix = Matrix::load(runtime, input, options);
    NdArray array({matrix.rows(), matrix.cols()}, working_precision(matrix.precision()));
    matrix.copy_to(array.batch().first);
    return array;
  }
  io::require_regular_file(input);
  const std::unique_ptr<io::BinaryArray> file = io::open_npy_of_any_shape(input);
  NdArray stored(file->extents(), working_precision(options.precision.value_or(file->precision)));
  if (has_imaginary_parts(file->precision) && !has_imaginary_parts(stored.precision_))
    throw std::invalid_argument(input + ": the entries are complex, and need a complex precision");
  if (options.notes != nullptr) options.notes->insert(options.notes->end(), file->notes.begin(), file->notes.end());
  const Index bytes = io::bytes_of(stored.precision_), size = size_of(stored.extents_);
  for (Index first = 0, run = Index{1} << 20; first < size; first += run)
    file->read_stored({first, 0}, {&stored.bytes_[first * bytes], stored.precision_, std::min(run, size - first), 1});
  if (file->by_rows) return stored;
  NdArray turned(stored.extents_, stored.precision_);
  Extents steps(stored.extents_.size());
  std::exclusive_scan(stored.extents_.begin(), stored.extents_.end(), steps.begin(), Index{1}, std::multiplies());
  gather_runs(stored.bytes_.data(), stored.extents_, steps, bytes, turned.bytes_.data());
  return turned;
} catch (const std::invalid_argument& error) {
  throw Error(Error::Kind::input, error.what());
}

NdArray::Extents NdArray::leading() const {
  return {extents_.begin(), extents_.end() - std::min<Index>(std::ssize(extents_), 2)};
}

Batch NdArray::batch() {
  Extents member(extents_.begin() + std::ssize(leading()), extents_.end());
  member.resize(2, 1);
  return {{bytes_.data(), precision_, member[0], member[1], member[1], 1}, size_of(leading()), size_of(member)};
}

NdArray NdArray::reshaped(Extents extents) && {
  if (size_of(extents) != size_of(extents_)) throw Error(Error::Kind::input, "the new extents have another size");
  extents_ = std::move(extents);
  return std::move(*this);
}

NdArray NdArray::broadcast(const Extents& leading) const {
  const Extents own = this->leading();
  Extents extents = leading, steps(leading.size());
  extents.insert(extents.end(), extents_.begin() + std::ssize(own), extents_.end());
  Index members = 1;
  for (std::size_t back = 1; back <= own.size(); ++back) {
    const Index extent = own[own.size() - back];
    if (back > leading.size() || (extent != 1 && extent != leading[leading.size() - back])) {
      throw Error(Error::Kind::input,
                  fmt::format("a batch of {} does not broadcast to {}", fmt::join(own, "x"), fmt::join(leading, "x")));
    }
    steps[leading.size() - back] = extent == 1 ? 0 : members;
    members *= extent;
  }
  NdArray wide(extents, precision_);
  if (members > 0) gather_runs(bytes_.data(), leading, steps, std::ssize(bytes_) / members, wide.bytes_.data());
  return wide;
}

std::string NdArray::npy() const {
  std::string file = io::npy_header(precision_, false, extents_);
  return file.append(reinterpret_cast<const char*>(bytes_.data()), bytes_.size());
}

}  // namespace starla
