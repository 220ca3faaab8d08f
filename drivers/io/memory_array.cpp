#include "drivers/io/memory_array.hpp"

#include <fmt/format.h>

#include "codelets/exchange.hpp"
#include "codelets/support/errors.hpp"
#include "codelets/support/gpu_driver.hpp"
#include "tasks/runtime.hpp"
#include "tasks/submit.hpp"

namespace starla::io {
namespace {

template <class T> MemoryArray array_of(core::View<T> tile) {
  MemoryArray array(tile.data, precision_for<std::remove_const_t<T>>, tile.shape());
  array.col_step = tile.ld;
  return array;
}

MemoryArray block_of(MemoryArray array, core::Position at) {
  const Index bytes = bytes_of(array.type);
  array.data = static_cast<std::byte*>(array.data) + (at.row * array.row_step + at.col * array.col_step) * bytes;
  return array;
}

// The caller's entries may be less aligned than ours, hence memcpy.
template <class From, class To> void convert_entries(const MemoryArray from, const MemoryArray to, Shape shape) {
  const Index strip = from.row_step == 1 && to.row_step == 1 ? shape.rows : 32;  // keeps a transposition in the cache
  for (Index top = 0; top < shape.rows; top += strip) {
    core::for_each_entry(core::Cpu{}, {std::min(strip, shape.rows - top), shape.cols}, [&](Index i, Index j) {
      const auto place = [&](const MemoryArray& array, Index bytes) {
        return static_cast<std::byte*>(array.data) + ((top + i) * array.row_step + j * array.col_step) * bytes;
      };
      From entry;
      std::memcpy(&entry, place(from, sizeof(From)), sizeof(From));
      const To converted = core::convert<To>(entry);
      std::memcpy(place(to, sizeof(To)), &converted, sizeof(To));
    });
  }
}

void copy_on_host(const MemoryArray& from, const MemoryArray& to, Shape shape) {
  core::runtime().throw_if_interrupted();
  with_type(from.type, [&]<class From>(From) {
    with_type(to.type, [&]<class To>(To) { convert_entries<From, To>(from, to, shape); });
  });
}

template <class T> core::GpuArray<T> on_gpu(const MemoryArray& array) {
  const std::vector<core::GpuProperties>& gpus = core::runtime().machine().gpus;
  const auto gpu = std::ranges::find(gpus, *array.device, &core::GpuProperties::device);
  if (gpu == gpus.end())
    throw core::ResourceError(fmt::format("the array is on GPU {}, which Starla does not use", *array.device));
  if (core::runtime().ranks().count() > 1)
    throw std::invalid_argument("with several ranks, arrays must be on the host");
  if (array.type != precision_for<T>) throw std::invalid_argument("an array on a GPU cannot change its precision");
  return {static_cast<T*>(array.data), array.row_step, array.col_step, static_cast<int>(gpu - gpus.begin())};
}

/// The caller's own streams may still be using the array.
void wait_for_owner(const MemoryArray& array) {
  if (array.device) core::gpu_driver::synchronise(*array.device);
}

struct Memory final : Source {
  explicit Memory(const MemoryArray& entries) : array(entries) {
    name = "the matrix";
    shape = array.shape;
    precision = array.type;
    wait_for_owner(array);
  }

  void fill(const AnyMatrix& matrix) const override {
    const auto fill_tiles = [&]<class T>(const core::Matrix<T>& a) {
      a.for_each_index([&](Index i, Index j) {
        const MemoryArray block = block_of(array, a.origin(i, j));
        if (array.device)
          core::submit({}, core::Import<T>{on_gpu<T>(block)}, a(i, j));
        else
          a(i, j).write([&](core::View<T> tile) { copy_on_host(block, array_of(tile), tile.shape()); });
      });
    };
    std::visit(fill_tiles, matrix);
  }

  MemoryArray array;
};

}  // namespace

std::unique_ptr<Source> open_memory(const MemoryArray& array) { return std::make_unique<Memory>(array); }

void copy_to_memory(const AnyMatrix& matrix, const MemoryArray& array) {
  wait_for_owner(array);
  const auto copy_tiles = [&]<class T>(const core::Matrix<T>& a) {
    a.for_each_index([&](Index i, Index j) {
      const MemoryArray block = block_of(array, a.origin(i, j));
      if (array.device)
        core::submit({}, core::Export<T>{on_gpu<T>(block)}, a(i, j), core::Tile<int>({1, 1}, 0));
      else
        a(i, j).read([&](core::In<T> tile) { copy_on_host(array_of(tile), block, tile.shape()); });
    });
  };
  std::visit(copy_tiles, matrix);
  core::runtime().wait();
}

}  // namespace starla::io
