#include "drivers/api/agreement.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include "drivers/io/memory_array.hpp"

namespace starla::detail {
namespace {

struct Checksum {
  template <class T> void add(const T* first, core::Index count = 1) {
    if (count > 0) value = crc32_z(value, reinterpret_cast<const Bytef*>(first), count * sizeof(T));
  }

  uLong value = 0;
};

void require_same(const Internals::Owner& runtime, const std::string& name,
                  const std::function<void(Checksum&)>& sum_up) {
  if (runtime->ranks().count() == 1) return;
  call(runtime, [&] {
    Checksum own;
    core::job().on_every_rank([&] { sum_up(own); });
    const std::vector<uLong> all = runtime->ranks().gather(std::vector{own.value});
    const auto other = std::ranges::find_if(all, [&](uLong value) { return value != all.front(); });
    if (other == all.end()) return;
    throw std::invalid_argument(fmt::format("{} differs between ranks 0 and {}, which work together and need the same",
                                            name, other - all.begin()));
  });
}

}  // namespace

void require_same_array(const Internals::Owner& runtime, const ConstArrayView& array, const std::string& name) {
  require_same(runtime, name, [&](Checksum& sum) {
    const std::array<core::Index, 3> kind{array.rows, array.cols, static_cast<core::Index>(array.precision)};
    sum.add(&kind);
    // In blocks by columns, whatever its own order.
    const core::Index bytes = io::bytes_of(array.precision);
    const core::Shape step = core::block_shape({array.rows, array.cols}, 256);
    std::vector<std::byte> block(std::min(step.rows, array.rows) * std::min(step.cols, array.cols) * bytes);
    core::for_each_block({array.rows, array.cols}, step, [&](core::Position at, core::Shape shape) {
      ConstArrayView from = array;
      from.data =
          static_cast<const std::byte*>(array.data) + (at.row * array.row_stride + at.col * array.col_stride) * bytes;
      std::tie(from.rows, from.cols) = std::pair(shape.rows, shape.cols);
      io::convert(from, {block.data(), array.precision, shape.rows, shape.cols, 1, shape.rows});
      sum.add(block.data(), shape.size() * bytes);
    });
  });
}

void require_same_entries(const Internals::Owner& runtime, const io::Source& sparse) {
  require_same(runtime, sparse.name, [&](Checksum& sum) {
    sum.add(&sparse.shape);
    sparse.visit_entries([&](const io::Triplet& entry) { sum.add(&entry); });
  });
}

void require_same_bytes(const Internals::Owner& runtime, std::span<const std::byte> bytes, const std::string& name) {
  require_same(runtime, name, [&](Checksum& sum) { sum.add(bytes.data(), std::ssize(bytes)); });
}

}  // namespace starla::detail
