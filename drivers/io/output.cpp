#include "drivers/io/output.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include "codelets/support/entrywise.hpp"
#include "drivers/io/output_file.hpp"
#include "drivers/io/source.hpp"
#include "graphs/blocks.hpp"
#include "tasks/runtime.hpp"

namespace starla::io {
namespace {

/// .npy has no BF16, and text needs a type that can be printed.
template <class T> using Written = core::Arithmetic<T>;

template <class T> std::string header(Format format, Shape shape) {
  if (format != Format::npy) {
    return fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n", core::is_complex<T> ? "complex" : "real",
                       shape.rows, shape.cols);
  }
  std::string fields = fmt::format("{{'descr': '<{}{}', 'fortran_order': True, 'shape': ({}, {}), }}",
                                   core::is_complex<T> ? 'c' : 'f', sizeof(T), shape.rows, shape.cols);
  fields.resize(117, ' ');  // the data starts at byte 128
  return fmt::format("\x93NUMPY\x01{0}{1}{0}{2}\n", '\0', static_cast<char>(118), fields);
}

template <class T> void write_entries(OutputFile& file, Format format, const std::vector<T>& entries) {
  if (format == Format::npy)
    return file.write({reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(T)});
  for (const T& entry : entries) {
    // As FP64, which is how text is read back.
    const auto wide = core::widen(entry);
    std::array<char, 64> line{};
    char* end = fmt::format_to(line.data(), FMT_COMPILE("{}"), core::real(wide));
    if (core::is_complex<T>) end = fmt::format_to(end, FMT_COMPILE(" {}"), core::imag(wide));
    *end++ = '\n';
    file.write({line.data(), end});
  }
}

template <class T> void save_tiles(const core::Matrix<T>& a, const std::string& path) {
  const Format format = format_of(path);
  core::Runtime& runtime = core::runtime();
  const auto on_first_rank = [&](auto work) {
    if (runtime.ranks().rank() == 0) runtime.guard(work);
  };
  std::optional<OutputFile> file;
  on_first_rank(
      [&] { file.emplace(path, format == Format::matrix_market_gzip).write(header<Written<T>>(format, a.shape())); });

  const Index room = std::min(runtime.capacity().host_memory / 16, Index{1} << 28) / Index{sizeof(Written<T>)};
  const Index width = std::clamp<Index>(room / std::max<Index>(a.rows(), 1), 1, a.tile_size());
  std::vector<Written<T>> strip;
  for (Index left = 0; left < a.cols() && a.rows() > 0; left += width) {
    const core::Region columns{{0, a.rows()}, {left, std::min(a.cols(), left + width)}};
    on_first_rank([&] { strip.resize(columns.shape().size()); });
    for (const core::Piece<T>& piece : pieces(a, columns)) {
      const core::View<Written<T>> whole{strip.data(), a.rows(), columns.cols.size(), a.rows()};
      const auto gather = [&](core::In<T> block) {
        core::copy<T>(core::Cpu{}, block,
                      whole.block(piece.region.rows.begin, piece.region.cols.begin - left, block.rows, block.cols));
      };
      piece.block.read(gather, core::Readers::first_rank);
    }
    on_first_rank([&] { write_entries(*file, format, strip); });
  }
  runtime.wait();
  on_first_rank([&] { file->commit(); });
  runtime.wait();
}

}  // namespace

void save_text(std::optional<std::string_view> text, const std::string& path) {
  const auto write = [&] {
    OutputFile file(path, false);
    if (!text) return;
    file.write(*text);
    file.commit();
  };
  if (core::runtime().ranks().rank() == 0) core::runtime().guard(write);
  core::runtime().wait();
}

void require_writable(const std::string& path) {
  format_of(path);
  save_text(std::nullopt, path);
}

void save(const AnyMatrix& matrix, const std::string& path) {
  std::visit([&](const auto& tiles) { save_tiles(tiles, path); }, matrix);
}

}  // namespace starla::io
