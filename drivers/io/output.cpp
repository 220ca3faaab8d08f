#include "drivers/io/output.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "codelets/base/entrywise.hpp"
#include "drivers/io/binary_array.hpp"
#include "drivers/io/hdf5.hpp"
#include "graphs/base/blocks.hpp"
#include "tasks/job.hpp"

namespace starla::io {
namespace {

enum class Format { npy, matrix_market, matrix_market_gzip, commas, tabs, spaces };

Format format_of(const std::string& path) {
  constexpr std::string_view extensions[] = {".npy", ".mtx", ".mtx.gz", ".csv", ".tsv", ".txt"};
  const auto* const found = std::ranges::find_if(extensions, [&](auto end) { return lower_case(path).ends_with(end); });
  if (found != std::end(extensions)) return static_cast<Format>(found - extensions);
  throw std::invalid_argument(fmt::format("{}: the extension must be one of {}, or the name FILE.h5:DATASET", path,
                                          fmt::join(extensions, ", ")));
}

bool is_table(Format format) { return format >= Format::commas; }

/// .npy has no BF16, and text needs a type that can be printed.
template <class T> using Written = core::Arithmetic<T>;

template <class T> std::string header(Format format, Shape shape) {
  if (is_table(format)) return "";
  if (format != Format::npy) {
    return fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n", core::is_complex<T> ? "complex" : "real",
                       shape.rows, shape.cols);
  }
  return npy_header(precision_for<T>, true, {shape.rows, shape.cols});
}

/// With a decimal point, so that "1,5" cannot be taken for one number.
template <class T> void write_rows(OutputFile& file, Format format, core::In<T> rows) {
  const char separator = format == Format::commas ? ',' : (format == Format::tabs ? '\t' : ' ');
  fmt::memory_buffer line;
  for (Index i = 0; i < rows.rows && rows.cols > 0; ++i) {
    line.clear();
    for (Index j = 0; j < rows.cols; ++j) {
      const auto wide = core::widen(rows(i, j));
      fmt::format_to(fmt::appender(line), "{:#}", core::real(wide));
      if (core::is_complex<T>) fmt::format_to(fmt::appender(line), "{:+#}j", core::imag(wide));
      line.push_back(j + 1 < rows.cols ? separator : '\n');
    }
    file.write({line.data(), line.size()});
  }
}

template <class T> void write_columns(OutputFile& file, Format format, std::span<const T> entries) {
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

template <class F> void on_first_rank(F work) {
  if (core::job().ranks().rank() == 0) core::job().guard(work);
}

/// Calls write(a strip) on the first rank, for strips of columns, or with Op::adjoint of rows. It waits.
template <class T, class F> void for_each_strip(const core::Matrix<T>& a, core::Op order, F write) {
  core::Job& job = core::job();
  const Index room = std::min(job.capacity().host_memory / 16, Index{1} << 28) / Index{sizeof(Written<T>)};
  const Shape lines = a.shape().under(order);  // in the order of the file, one to a column
  const Index width = std::clamp<Index>(room / std::max<Index>(lines.rows, 1), 1, a.tile_size());
  std::vector<Written<T>> strip;
  for (Index left = 0; left < lines.cols && lines.rows > 0; left += width) {
    const core::Region region = core::Region{{0, lines.rows}, {left, std::min(lines.cols, left + width)}}.under(order);
    const Shape shape = region.shape();
    on_first_rank([&] { strip.resize(shape.size()); });
    const core::View<Written<T>> whole{strip.data(), shape.rows, shape.cols, shape.rows};
    for (const core::Piece<T>& piece : pieces(a, region)) {
      const auto gather = [&](core::In<T> block) {
        core::copy<T>(core::Cpu{}, block,
                      whole.block(piece.region.rows.begin - region.rows.begin,
                                  piece.region.cols.begin - region.cols.begin, block.rows, block.cols));
      };
      piece.block.read(gather, core::Readers::first_rank);
    }
    on_first_rank([&] { write(core::In<Written<T>>(whole)); });
  }
  job.wait();
}

/// The closed file, on the first rank.
template <class T> std::unique_ptr<OutputFile> save_tiles(const core::Matrix<T>& a, const std::string& path) {
  const Format format = format_of(path);
  std::unique_ptr<OutputFile> file;
  on_first_rank([&] {
    file = std::make_unique<OutputFile>(path, format == Format::matrix_market_gzip);
    file->write(header<Written<T>>(format, a.shape()));
  });
  for_each_strip(a, is_table(format) ? core::Op::adjoint : core::Op::none, [&](core::In<Written<T>> strip) {
    is_table(format) ? write_rows<Written<T>>(*file, format, strip)
                     : write_columns<Written<T>>(*file, format, {strip.data, strip.data + strip.shape().size()});
  });
  on_first_rank([&] { file->close(); });
  core::job().wait();
  return file;
}

}  // namespace

void Outputs::require(const std::string& path, bool is_text) {
  const std::optional<DatasetName> name = is_text ? std::nullopt : DatasetName::of(path);
  if (!is_text && !name) format_of(path);
  on_first_rank([&] {
    const OutputFile trial(name ? name->file : path, false);
    if (name) require_place_for_dataset(*name);
    const auto [earlier, is_new] = required_.try_emplace(trial.target() + (name ? ":" + name->dataset : ""), path);
    if (is_new) return;
    throw std::invalid_argument(fmt::format("two results cannot both be written to {}{}", path,
                                            earlier->second == path ? "" : ", which is also " + earlier->second));
  });
  core::job().wait();
}

const OutputFile& Outputs::copy_of(const std::string& path) {
  const auto is_same = [&](const auto& file) { return file->target() == resolved_path(path); };
  if (const auto found = std::ranges::find_if(files_, is_same); found != files_.end()) return **found;
  auto file = std::make_unique<OutputFile>(path, false);
  file->copy_older_file();
  return *files_.emplace_back(std::move(file));
}

void Outputs::save(const AnyMatrix& matrix, const std::string& path) {
  const std::optional<DatasetName> name = DatasetName::of(path);
  if (!name) return files_.push_back(std::visit([&](const auto& tiles) { return save_tiles(tiles, path); }, matrix));
  std::optional<DatasetWriter> writer;
  on_first_rank([&] {
    require_place_for_dataset(*name);
    const OutputFile& copy = copy_of(name->file);
    const Precision precision = working_precision(precision_of(matrix));
    // HDF5 crashes at the end of a program in which it has failed to write, so a full disk must show beforehand.
    constexpr Index for_metadata = 1 << 18;
    copy.require_room(shape_of(matrix).size() * bytes_of(precision) + for_metadata);
    writer.emplace(*name, copy.temporary_path(), shape_of(matrix), precision);
  });
  const auto write = [&](auto strip) { writer->write_rows(array_view(strip)); };
  std::visit([&](const auto& tiles) { for_each_strip(tiles, core::Op::adjoint, write); }, matrix);
  on_first_rank([&] { writer->finish(); });
  core::job().wait();
}

void Outputs::save_text(std::string_view text, const std::string& path) {
  on_first_rank([&] {
    auto file = std::make_unique<OutputFile>(path, false);
    file->write(text);
    file->close();
    files_.push_back(std::move(file));
  });
  core::job().wait();
}

void Outputs::commit() {
  on_first_rank([&] { OutputFile::commit(files_); });
  files_.clear();
  core::job().wait();
}

}  // namespace starla::io
