// What the blocks of the reduction of one matrix send each other in each step.
#pragma once

#include "codelets/base/mailbox.cuh"

namespace starla::core::batched {

/// The indices of a matrix are dealt out in turn to some groups, and there is a block for each pair of groups. For 32
/// indices of a group, a sheet has a line from each block of that group, and a last one with the pivot's column. One
/// more sheet has single numbers. A slot that no block writes holds 0, so readers need not count.
template <class T> struct LoneMail {
  using Slot = Word<Real<T>>;
  static constexpr int lines = 16, most_groups = lines - 1, form_lines = 4;
  /// The imaginary parts of a sheet follow its real ones.
  static constexpr int plane = lines * warp_size, parts = is_complex<T> ? 2 : 1, sheet = parts * plane;
  /// The mail of so many steps has places of its own.
  static constexpr int ring = 8;
  static constexpr Slot empty = ~Slot{0};

  int groups;
  int sheets;  ///< of a group
  int step_size = (groups * sheets + 1) * sheet;
  Slot* slots = nullptr;

  STARLA_HD int blocks() const { return groups * (groups + 1) / 2; }

  STARLA_HD int product(int group, int other_group, unsigned i) const {
    return (1 + group * sheets + i / warp_size) * sheet + other_group * warp_size + i % warp_size;
  }
  STARLA_HD int pivot_column(int group, int i) const { return product(group, most_groups, i); }
  STARLA_HD static int form(int block) { return block; }
  STARLA_HD static int squares(int group) { return form_lines * warp_size + group; }
  STARLA_HD static int head(int group) { return squares(lines + group); }

  STARLA_HD Slot first_content(int slot) const {
    const int place = slot % plane, line = place / warp_size;
    if (slot % step_size >= sheet) return line < groups || line == most_groups ? empty : 0;
    return (line < form_lines ? place < blocks() : place % lines < groups) ? empty : 0;
  }

  __device__ void post(int step, int slot, T value) const {
    auto* const to = reinterpret_cast<Real<T>*>(at(step, slot));
    send(to, real(value));
    if constexpr (is_complex<T>) send(to + plane, imag(value));
  }

  /// Empties a slot that has been read two steps ago. Every block is done with that, or it would not have sent its form
  /// in the last step.
  __device__ void recycle(int step, int slot) const {
    volatile Slot* const to = at(step + ring - 2, slot);
    for (int part = 0; part < parts; ++part) to[part * plane] = empty;
  }
  /// A look at mail that is still under way costs a whole round trip, so a thread pauses unless its mail was posted
  /// early. Now and then the pause is a fence, which lets all blocks see the emptied slots before their next turn.
  __device__ static void finish_posting(unsigned step, bool awaits_early_mail) {
    constexpr unsigned pause_cycles = 700;
    if (step % (ring / 2) == 0) return __threadfence();
    for (const unsigned start = clock(); !awaits_early_mail && static_cast<unsigned>(clock()) - start < pause_cycles;)
      continue;
  }

  /// Waits for a slot and for those under it. All loads are in flight before the first is looked at.
  template <int count> __device__ void collect(int step, int slot, T (&values)[count]) const {
    const volatile Slot* const first = at(step, slot);
    Slot words[count][parts];
    for (int missing = 1; missing > 0;) {
#pragma unroll
      for (int k = 0; k < count * parts; ++k)
        words[k / parts][k % parts] = first[k / parts * warp_size + k % parts * plane];
      missing = 0;
#pragma unroll
      for (int k = 0; k < count * parts; ++k) missing |= words[k / parts][k % parts] == empty ? 1 : 0;
    }
#pragma unroll
    for (int k = 0; k < count; ++k)
      values[k] = convert<T>(Complex<Real<T>>(bits_as<Real<T>>(words[k][0]), bits_as<Real<T>>(words[k][parts - 1])));
  }

 private:
  __device__ Slot* at(unsigned step, unsigned slot) const { return slots + (step % ring * step_size + slot); }
};

}  // namespace starla::core::batched
