// Turns a codelet struct into a StarPU task. The signature of its `cpu` gives the operands.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <thread>
#include <tuple>

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "tasks/lane.hpp"
#include "tasks/scopes.hpp"
#include "tasks/stages.hpp"
#include "tasks/system/profiler_range.hpp"
#include "tasks/tile.hpp"

namespace starla::core {

/// Of the tasks that are ready, higher ones run first.
struct Priority {
  Index value = 0;
  Lane lane = Lane::any;
  int gpu = -1;  ///< to prefer, if not that of the largest operand
};

/// While it lives, a trace shows this step of the algorithm with each task. Steps nest at most twice.
class Step {
 public:
  explicit Step(Index number);
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step();

 private:
  Index before_;
};

/// The tasks that are submitted while it lives belong to this stage, in a trace and in Nsight.
class StageScope {
 public:
  explicit StageScope(AlgorithmStage stage);
  StageScope(const StageScope&) = delete;
  StageScope& operator=(const StageScope&) = delete;
  ~StageScope();

 private:
  AlgorithmStage before_;
  ProfilerRange range_;
};

namespace detail {

enum class Access { read, update, write, write_part };

struct Operand {
  Handle* handle;
  Access access;
  Shape shape;
};

struct Body {
  virtual ~Body() = default;
  /// Without a body for the GPUs, a task goes to the CPUs. Where there are none, a GPU's thread runs it in the host's
  /// memory.
  virtual bool has_cuda() const = 0;
  /// Of the entries that the OpenCL body takes, or 0 without one.
  virtual int opencl_bits() const = 0;
  /// Whether it runs the user's code, which may take any time.
  virtual bool may_block() const { return false; }
  virtual void cpu(void** buffers) const = 0;
  virtual void cuda(Gpu& gpu, void** buffers) const = 0;
  virtual void opencl(Opencl& device, void** buffers) const = 0;
};

void submit(const char* name, Priority priority, Cost cost, std::span<const Operand> operands,
            std::unique_ptr<Body> body);

template <class Parameter> using TileFor = Tile<std::remove_const_t<typename Parameter::Element>>;

template <class Codelet>
concept has_cuda_body = requires {
  &Codelet::cuda;
};

template <class Codelet>
concept is_blocking = Codelet::may_block;

/// A tile of T, or a summary.
template <class Parameter, class T>
concept suits_opencl = std::is_same_v<TileFor<Parameter>, Tile<T>> || std::is_aggregate_v<typename Parameter::Element>;

template <class Codelet, class T, class... Parameters>
concept has_opencl_body = (suits_opencl<Parameters, T> && ...) && requires {
  &Codelet::opencl;
};

template <class Parameter> constexpr Access access_of = Access::read;
template <class T> constexpr Access access_of<InOut<T>> = Access::update;
template <class T> constexpr Access access_of<Out<T>> = Access::write;
template <class T> constexpr Access access_of<OutPart<T>> = Access::write_part;

template <class Codelet, class... Parameters> class BodyOf final : public Body {
 public:
  explicit BodyOf(const Codelet& codelet, const TileFor<Parameters>&... tiles)
      : codelet_(codelet), blocks_{Block{tiles.origin(), tiles.shape()}...} {}

  bool has_cuda() const override { return has_cuda_body<Codelet>; }
  int opencl_bits() const override { return bits; }
  bool may_block() const override { return is_blocking<Codelet>; }
  void cpu(void** buffers) const override {
    std::apply([&](auto... views) { codelet_.cpu(views...); }, views_of(buffers));
  }
  void cuda([[maybe_unused]] Gpu& gpu, [[maybe_unused]] void** buffers) const override {
#ifdef STARLA_CUDA
    if constexpr (has_cuda_body<Codelet>)
      std::apply([&](auto... views) { codelet_.cuda(gpu, views...); }, views_of(buffers));
    else
      cpu(buffers);
#endif
  }
  void opencl([[maybe_unused]] Opencl& device, [[maybe_unused]] void** buffers) const override {
#ifdef STARLA_OPENCL
    if constexpr (bits > 0) std::apply([&](auto... views) { codelet_.opencl(device, views...); }, views_of(buffers));
#endif
  }

 private:
  static constexpr int bits =
      has_opencl_body<Codelet, double, Parameters...> ? 64 : (has_opencl_body<Codelet, float, Parameters...> ? 32 : 0);

  struct Block {
    Position origin;
    Shape shape;
  };

  template <class Parameter> Parameter view_of(void** buffers, std::size_t k) const {
    using T = typename Parameter::Element;
    const auto& tile = *static_cast<TileBuffer*>(buffers[k]);
    const Block& b = blocks_[k];
    return Parameter{View<T>{static_cast<T*>(tile.data), 0, 0, tile.leading_dimension()}.block(b.origin, b.shape)};
  }
  std::tuple<Parameters...> views_of(void** buffers) const {
    return [&]<std::size_t... k>(std::index_sequence<k...>) { return std::tuple(view_of<Parameters>(buffers, k)...); }
    (std::index_sequence_for<Parameters...>{});
  }

  Codelet codelet_;
  std::array<Block, sizeof...(Parameters)> blocks_;
};

template <class Codelet, class... Parameters>
void submit(Priority priority, const Codelet& codelet, void (Codelet::* /*signature*/)(Parameters...) const,
            const TileFor<Parameters>&... tiles) {
  const std::array operands{Operand{&tiles.handle(), access_of<Parameters>, tiles.shape()}...};
  submit(Codelet::name, priority, codelet.cost(tiles.shape()...), operands,
         std::make_unique<BodyOf<Codelet, Parameters...>>(codelet, tiles...));
}

}  // namespace detail

/// Within a task, the thread whose job has submitted it. Elsewhere it is the calling thread.
std::thread::id submitting_thread();

/// Queues a task behind the earlier ones that use its tiles. It runs on the owner of the first tile it writes.
template <class Codelet, class... T> void submit(Priority priority, const Codelet& codelet, const Tile<T>&... tiles) {
  detail::submit(priority, codelet, &Codelet::cpu, tiles...);
}

}  // namespace starla::core
