// The unit of data that StarPU tracks and moves.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "tasks/placement.hpp"
#include "tasks/starpu/ranks.hpp"
#include "tasks/starpu/tile_buffer.hpp"

namespace starla::core {

enum class Readers { all_ranks, first_rank };

/// Where a tile has memory for as long as it lives.
struct Home {
  enum class Kind {
    none,        ///< it takes memory only where and while it is used
    host,        ///< on its owner
    everywhere,  ///< pinned host memory, which kernels reach in place
    first_gpu,   ///< the caller's own array, on the job's first GPU, whose tasks alone may use it
  };

  Kind kind = Kind::none;
  std::shared_ptr<std::byte> keeper = {};  ///< keeps the memory alive
};

/// `zero` has not been written out yet. That happens only if something reads it.
enum class Value { undefined, zero, stored };

/// A registered tile of any type. All ranks make the same calls in the same order.
class Handle : public std::enable_shared_from_this<Handle> {
 public:
  /// `buffer.data` is the memory of its home.
  Handle(TileBuffer buffer, Home home, Placement placement, Value value);
  /// For a few bytes that one task writes and the host then reads, with no transfer where that can be arranged.
  static std::shared_ptr<Handle> summary(Index count, Index element_bytes, int owner);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  DataHandle data() const { return data_; }
  const TileBuffer& layout() const { return layout_; }
  int owner() const { return placement_.rank; }
  int gpu() const { return placement_.gpu; }
  bool is_local() const;
  /// Among the tiles of its matrix. A trace names a task by that of the tile that it writes.
  Position index() const { return index_; }
  void set_index(Position index);
  bool has_home() const { return home_.kind != Home::Kind::none; }
  Value value() const { return value_; }
  /// From now on, the tile's transfers and its memory count towards the calling thread's job.
  void note_use() const;
  /// Notes that a task writes the tile, and tells whether it had a stored value before.
  bool overwrite() { return std::exchange(value_, Value::stored) == Value::stored; }

  /// Waits for the tile's value and shows it on the host.
  void read(Readers readers, const std::function<void(void*)>& use);
  /// In a graph that is only written down, a number from 0 to 1 that differs with each read. Otherwise nothing.
  static std::optional<double> stand_in_offset();
  /// These do so on the owner alone, with no communication.
  void peek(const std::function<void(void*)>& use);
  void write(const std::function<void(void*)>& use);

  // The moves below queue behind the tasks submitted so far. Graphs leave them to a TileCache.
  void prefetch(Index priority) const;
  void send_home() const;
  /// Writes the tile back to the host and frees its GPU memory. It waits for the eviction window.
  void evict() const;
  /// Writes the tile back to the host, and makes it the first to go when a GPU needs room.
  void demote() const;
  void move_to_gpu() const;
  void drop_remote_copies() const;
  void discard();

 private:
  void access(int mode, const std::function<void(void*)>& use) const;
  bool logs(const char* event) const;
  void write_out_zeros();
  bool is_stored_here() const { return is_local() && value_ == Value::stored; }

  DataHandle data_ = nullptr;
  TileBuffer layout_;
  Home home_;
  Placement placement_;
  Position index_;
  Value value_;
  bool was_discarded_ = false;
};

/// A tile, or a block of one. Copies share the data, and a task depends on the whole tile.
template <class T> class Tile {
 public:
  Tile() = default;
  explicit Tile(std::shared_ptr<Handle> handle) : handle_(std::move(handle)), shape_(handle_->layout().shape) {}
  /// A temporary, undefined until a task writes it. It lasts until its last task has run.
  Tile(Shape shape, Placement placement)
      : Tile(std::make_shared<Handle>(TileBuffer{.shape = shape, .element_bytes = sizeof(T)}, Home{}, placement,
                                      Value::undefined)) {}
  Tile(Shape shape, int owner) : Tile(shape, Placement{owner}) {}
  /// A column, for what a task has found out about other tiles.
  static Tile summary(int owner, Index count = 1) { return Tile(Handle::summary(count, sizeof(T), owner)); }

  Shape shape() const { return shape_; }
  Position origin() const { return origin_; }
  int owner() const { return handle_->owner(); }
  Handle& handle() const { return *handle_; }

  Tile block(Position at, Shape shape) const {
    Tile part = *this;
    part.origin_ = {origin_.row + at.row, origin_.col + at.col};
    part.shape_ = shape;
    return part;
  }
  Tile row_range(Index first, Index count) const { return block({first, 0}, {count, shape_.cols}); }
  /// The same bits as another type.
  template <class U> Tile<U> as() const {
    static_assert(sizeof(U) == sizeof(T));
    return Tile<U>(handle_).block(origin_, shape_);
  }

  /// Shows the value to `use`, with the same bits on every reader.
  template <class F> void read(F&& use, Readers readers = Readers::all_ranks) const {
    handle_->read(readers, [&](void* data) { use(shown(data)); });
  }
  /// Lets `use` change the value, on the owner alone.
  template <class F> void write(F&& use) const {
    handle_->write([&](void* data) { use(view(data)); });
  }

  /// Tells that the tile is not needed soon, so other ranks drop their copies.
  void retire() const { handle_->drop_remote_copies(); }
  /// The value is not needed again: every copy is dropped, and none written back.
  void discard() const { handle_->discard(); }

  /// The entries as a reader sees them. A graph that is only written down has none. It gets those of a harmless
  /// matrix: distinct numbers near 1, and statuses and statistics that tell of no fault.
  In<T> shown(void* data) const {
    const View<T> entries = view(data);
    const std::optional<double> offset = Handle::stand_in_offset();
    for (Index k = 0; offset && k < shape_.size(); ++k) {
      T& entry = entries(k % shape_.rows, k / shape_.rows) = T{};
      if constexpr (std::is_floating_point_v<T> || is_complex<T>)
        entry = static_cast<Real<T>>(1 + (static_cast<double>(k) + *offset) / static_cast<double>(2 * shape_.size()));
    }
    return entries;
  }
  View<T> view(void* data) const {
    return View<T>{static_cast<T*>(data), 0, 0, handle_->layout().leading_dimension()}.block(origin_, shape_);
  }

 private:
  std::shared_ptr<Handle> handle_;
  Position origin_;
  Shape shape_;
};

}  // namespace starla::core
