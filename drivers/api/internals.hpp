// What stands behind the public classes. Not installed.
#pragma once

#include <set>
#include <stdexcept>

#include "codelets/base/errors.hpp"
#include "drivers/io/block_source.hpp"
#include "starla/error.hpp"
#include "starla/operator.hpp"
#include "starla/partition.hpp"
#include "tasks/room.hpp"
#include "tasks/runtime.hpp"
#include "tasks/scopes.hpp"

namespace starla {

/// Where the data of an operand lies.
struct OperandLocation {
  static OperandLocation of(const ConstArrayView& array) {
    return array.device ? OperandLocation{true, {*array.device}} : OperandLocation{};
  }
  /// The location of the tiles that the current call makes.
  static OperandLocation of_new_tiles() {
    if (!core::GpuOnlyScope::holds()) return {};
    const std::optional<int> device = core::job().gpus() == 1 ? core::job().device() : std::nullopt;
    return device ? OperandLocation{true, {*device}} : OperandLocation{true};
  }

  friend OperandLocation operator|(OperandLocation a, const OperandLocation& b) {
    a.is_on_gpu = a.is_on_gpu || b.is_on_gpu;
    a.devices.insert(b.devices.begin(), b.devices.end());
    return a;
  }

  bool is_on_gpu = false;      ///< whether any of the data comes from a GPU
  std::set<int> devices = {};  ///< CUDA's numbers for those GPUs
};

struct Matrix::Data {
  Data(std::shared_ptr<core::Runtime> owner, io::AnyMatrix matrix, std::string input, std::optional<core::Index> tile)
      : runtime(std::move(owner)), tiles(std::move(matrix)), name(std::move(input)), given_tile(tile) {}
  Data(const Data&) = delete;
  Data& operator=(const Data&) = delete;
  ~Data();

  /// The unread source, if tasks can read it under the computation.
  io::BlockSourcePtr blocks() const { return std::dynamic_pointer_cast<const io::BlockSource>(unread); }
  const ConstArrayView* array() const { return blocks() ? blocks()->array() : nullptr; }
  bool is_sparse() const { return unread && unread->sparse_entries; }

  std::shared_ptr<core::Runtime> runtime;
  io::AnyMatrix tiles;
  std::string name;  ///< for messages
  std::optional<core::Index> given_tile;
  std::shared_ptr<const io::Source> unread;  ///< while there is one, `tiles` is empty and tells only the precision
  OperandLocation location;
  core::SharedState state;
};

namespace detail {

struct Internals {
  static const std::shared_ptr<core::Runtime>& of(const Runtime& runtime);
  static Matrix::Data& of(const Matrix& matrix);
  static const Operator::Data& of(const Operator& a);
  static const Graph::Data& of(const Graph& graph);

  static const std::shared_ptr<const Operator::Data>& pointer_of(const Operator& a) { return a.data_; }
  using OperatorData = Operator::Data;
  template <class... Members> static Operator wrap(Members... members) {
    return Operator(std::make_shared<Operator::Data>(std::move(members)...));
  }

  using Owner = std::shared_ptr<core::Runtime>;
  /// The options must name the precision.
  static Matrix zeros(const Owner& runtime, core::Shape shape, const MatrixOptions& options,
                      core::Tiling tiling = core::product_tiling);
  /// Reads a source that is open already.
  static Matrix load(const Owner& runtime, const io::Source& source, const MatrixOptions& options,
                     core::Tiling tiling = core::product_tiling);
  /// Makes a matrix whose source is read only when a function uses it.
  static Matrix unread(const Owner& runtime, std::shared_ptr<const io::Source> source, const MatrixOptions& options);
  /// Makes a result of tiles that exist.
  static Matrix adopt(const Owner& runtime, io::AnyMatrix tiles, std::optional<core::Index> given_tile = {});
  static Matrix dense(const Operator& a, std::optional<core::Index> tile, core::Tiling tiling);
  static Operator load_sparse(const Owner& runtime, const io::Source& source, const MatrixOptions& options);
  /// Makes a graph of what `read` returns, within a job.
  template <class F> static Graph make_graph(const Owner& runtime, const F& read);
  static Graph load_graph(const Owner& runtime, const io::Source& source, bool weighted);
};

/// Throws the exception in flight as an Error.
[[noreturn]] void rethrow_as_error();

/// Every public function does its work through this, as a job whose failures become Errors.
/// The runtime is held by value, since the work may destroy the last matrix that uses it.
template <class F>
auto call(std::shared_ptr<core::Runtime> runtime, F&& work, const core::Needs& needs = {}) {  // NOLINT(performance-*)
  try {
    // The type of the work tells the public functions apart.
    if constexpr (std::is_void_v<decltype(work())>) {
      runtime->call(typeid(F).name(), needs, std::ref(work));
    } else {
      std::optional<std::decay_t<decltype(work())>> result;
      runtime->call(typeid(F).name(), needs, [&] { result.emplace(work()); });
      return std::move(*result);
    }
  } catch (...) {
    rethrow_as_error();
  }
}

inline bool has_64_bits(Precision precision) { return precision == Precision::f64 || precision == Precision::c128; }
inline core::Shape shape_of(const Matrix& a) { return {a.rows(), a.cols()}; }
inline const std::string& name_of(const Matrix& a) { return Internals::of(a).name; }

/// The precision in which a source is to be held.
Precision precision_for(const io::Source& source, const MatrixOptions& options);

/// Opens an input, with the same outcome on every rank.
std::unique_ptr<io::Source> open(const Runtime& runtime, const std::string& input, const MatrixOptions& options);

}  // namespace detail
}  // namespace starla
