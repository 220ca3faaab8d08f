// A method computes one routine for all members of a stack. It is written as one struct, like any codelet:
//
//   template <class T> struct Potrf {
//     Index order;
//     static constexpr auto name = "cholesky";                        // of the task, and of the report's method
//     Cost cost() const;                                              // of one member
//     Index scratch_bytes(const GpuProperties&, Index count) const;   // of the CUDA body
//     void cpu(Verdict* verdicts, Stack<const T> a, Stack<T> l) const;
//     void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> l) const;
//   };
//
// The signature of `cpu` declares the operands: inputs are const, and results are not. The results overlap no input.
// One that is not wanted has an empty shape. The members of the first operand are never empty.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "codelets/base/cost.hpp"
#include "codelets/batched/any_stack.hpp"

namespace starla::core::batched {

using Stacks = std::vector<AnyStack>;

/// Such a struct, with its types hidden. Where an operand has another precision than the struct declares, the bodies
/// get a converted copy. So the method for FP64 also serves FP32 members that need more digits.
class Method {
 public:
  struct Parameter {
    Type type;
    bool is_result;
  };

  virtual ~Method() = default;

  virtual const char* name() const = 0;
  virtual Cost cost() const = 0;
  virtual std::span<const Parameter> parameters() const = 0;

  /// For operands of the declared types, and for any.
  virtual Index own_scratch_bytes(const GpuProperties& gpu, Index count) const = 0;
  Index scratch_bytes(const GpuProperties& gpu, const Stacks& operands) const;

  void cpu(Verdict* verdicts, const Stacks& operands) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, const Stacks& operands) const;
  /// Either of those, for a method that runs this one as a step of its own.
  template <class Device> void run(Device& device, Scratch scratch, Verdict* verdicts, const Stacks& operands) const {
    if constexpr (std::is_same_v<Device, Gpu>)
      cuda(device, scratch, verdicts, operands);
    else
      cpu(verdicts, operands);
  }

 private:
  virtual void own_cpu(Verdict* verdicts, const Stacks& operands) const = 0;
  virtual void own_cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, const Stacks& operands) const = 0;
};

using MethodPtr = std::shared_ptr<const Method>;

/// The methods of one routine. The first takes all members, and each other those that the one before has found hard.
using Methods = std::vector<MethodPtr>;

namespace detail {

template <class Codelet, class... T> class MethodOf final : public Method {
 public:
  explicit MethodOf(Codelet codelet) : codelet_(std::move(codelet)) {}

  const char* name() const override { return Codelet::name; }
  Cost cost() const override { return codelet_.cost(); }
  std::span<const Parameter> parameters() const override { return declared; }

 private:
  static constexpr std::array declared{Parameter{type_of<std::remove_const_t<T>>, !std::is_const_v<T>}...};

  template <class F> static void with_types(const Stacks& operands, F body) {
    [&]<std::size_t... k>(std::index_sequence<k...>) { body(operands[k].template as<T>()...); }
    (std::index_sequence_for<T...>{});
  }

  void own_cpu(Verdict* verdicts, const Stacks& operands) const override {
    with_types(operands, [&](auto... stacks) { codelet_.cpu(verdicts, stacks...); });
  }

#ifdef STARLA_CUDA
  Index own_scratch_bytes(const GpuProperties& gpu, Index count) const override {
    return codelet_.scratch_bytes(gpu, count);
  }
  void own_cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, const Stacks& operands) const override {
    with_types(operands, [&](auto... stacks) { codelet_.cuda(gpu, scratch, verdicts, stacks...); });
  }
#else
  Index own_scratch_bytes(const GpuProperties&, Index) const override { return 0; }
  void own_cuda(Gpu&, Scratch, Verdict*, const Stacks&) const override {}
#endif

  Codelet codelet_;
};

template <class Codelet, class... T>
MethodPtr method_of(const Codelet& codelet, void (Codelet::* /*signature*/)(Verdict*, Stack<T>...) const) {
  return std::make_shared<MethodOf<Codelet, T...>>(codelet);
}

}  // namespace detail

template <class Codelet> MethodPtr method_of(const Codelet& codelet) {
  return detail::method_of(codelet, &Codelet::cpu);
}

}  // namespace starla::core::batched
