// The unit of data that StarPU tracks and moves.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "tasks/placement.hpp"
#include "tasks/ranks.hpp"
#include "tasks/tile_interface.hpp"

namespace starla::core {

enum class Readers { all_ranks, first_rank };

/// A registered tile of any type. All ranks make the same calls in the same order.
class Handle {
 public:
  /// With `buffer.data`, which `home` keeps alive, the owner holds the tile there. Without, it is a
  /// temporary: it takes memory only where and while tasks use it.
  Handle(TileBuffer buffer, std::shared_ptr<std::byte> home, Placement placement, bool has_value);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  DataHandle data() const { return data_; }
  const TileBuffer& layout() const { return layout_; }
  int owner() const { return placement_.rank; }
  int gpu() const { return placement_.gpu; }
  bool is_local() const;
  /// Notes that a task writes the tile, and tells whether it had a value before.
  bool overwrite() { return std::exchange(has_value_, true); }

  /// Waits for the tile's value and shows it on the host.
  void read(Readers readers, const std::function<void(void*)>& use) const;
  /// These do so on the owner alone, with no communication.
  void peek(const std::function<void(void*)>& use) const;
  void write(const std::function<void(void*)>& use);

  /// These queue behind the tasks submitted so far.
  void prefetch(Index priority) const;
  void send_home() const;
  void evict() const;
  void demote() const;
  void move_to_gpu() const;
  void drop_remote_copies() const;
  void discard();

 private:
  void access(int mode, const std::function<void(void*)>& use) const;

  DataHandle data_ = nullptr;
  TileBuffer layout_;
  std::shared_ptr<std::byte> home_;
  Placement placement_;
  bool has_value_;
};

/// A tile, or a block of one. Copies share the data, and a task depends on the whole tile.
template <class T> class Tile {
 public:
  Tile() = default;
  explicit Tile(std::shared_ptr<Handle> handle) : handle_(std::move(handle)), shape_(handle_->layout().shape) {}
  /// A temporary, undefined until a task writes it. It lasts until its last task has run.
  Tile(Shape shape, int owner)
      : Tile(std::make_shared<Handle>(TileBuffer{.shape = shape, .element_bytes = sizeof(T)}, nullptr, Placement{owner},
                                      false)) {}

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
    handle_->read(readers, [&](void* data) { use(In<T>(view(data))); });
  }
  /// Lets `use` change the value, on the owner alone.
  template <class F> void write(F&& use) const {
    handle_->write([&](void* data) { use(view(data)); });
  }

  /// Starts the transfer to its GPU before a task asks for it.
  void prefetch(Index priority) const { handle_->prefetch(priority); }
  /// Not needed soon: other ranks drop their copies.
  void retire() const { handle_->drop_remote_copies(); }
  /// Also writes the tile back to the host, and makes it the first to go when a GPU needs room.
  void demote() const { handle_->demote(); }
  /// Also writes the tile back to the host and frees its GPU memory. It waits for the eviction window.
  void evict() const { handle_->evict(); }
  /// The value is not needed again: every copy is dropped, and none written back.
  void discard() const { handle_->discard(); }

  View<T> view(void* data) const {
    const Shape whole = handle_->layout().shape;
    return View<T>{static_cast<T*>(data), whole.rows, whole.cols, whole.rows}.block(origin_.row, origin_.col,
                                                                                    shape_.rows, shape_.cols);
  }

 private:
  std::shared_ptr<Handle> handle_;
  Position origin_;
  Shape shape_;
};

}  // namespace starla::core
