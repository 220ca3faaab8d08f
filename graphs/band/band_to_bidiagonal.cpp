#include "graphs/band/band_to_bidiagonal.hpp"

#include "codelets/band/chase.hpp"
#include "codelets/band/narrow_band.hpp"
#include "codelets/band/to_band.hpp"
#include "codelets/elementwise/clear.hpp"
#include "codelets/elementwise/copy.hpp"
#include "graphs/base/blocks.hpp"
#include "tasks/runtime.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

/// The band is a sliver of the matrix, and its tasks are too short to cross ranks.
constexpr int band_owner = 0;
constexpr Index wavefronts_per_task = 32;

/// Zeros in band storage.
template <class T> Tile<T> empty_band(Shape storage) {
  Tile<T> band(storage, band_owner);
  submit({}, Clear<T>{}, band);
  return band;
}

/// Copies some columns of the band out of A, and discards the tiles that no later columns need.
template <class T> void gather(const TiledBand<T>& a, Range columns, const Tile<Arithmetic<T>>& band) {
  const Index size = a.storage.tile_size();
  for (Index left = columns.begin; left < columns.end; left = round_up(left + 1, size)) {
    const Range strip{left, std::min(columns.end, round_up(left + 1, size))};
    for (const Piece<T>& piece : pieces(a.storage, Region{{left - a.width, strip.end}, strip}.under(a.op))) {
      const Region part = piece.region.under(a.op);
      submit({}, ToBand<T>{a.op, {part.rows.begin, part.cols.begin}, columns.begin}, piece.block, band);
      if (strip.end % size == 0 || strip.end == a.order) piece.block.discard();
    }
  }
}

template <class T> Tile<Arithmetic<T>> narrowed_band(const TiledBand<T>& a, const ChasePlan& plan) {
  using Sum = Arithmetic<T>;
  NarrowBand<Sum> task{plan.order, a.width, plan.width};
  Tile<Sum> band = empty_band<Sum>(task.storage());
  const Tile<Sum> buffer(task.buffer(), band_owner);
  gather(a, {0, plan.order}, band);
  while (task.last_wavefront < task.wavefronts()) {
    task.first_wavefront = task.last_wavefront;
    task.last_wavefront = std::min(task.wavefronts(), task.first_wavefront + wavefronts_per_task);
    submit({}, task, band, buffer);
  }
  return band;
}

/// The narrow band, in two chunks or more.
template <class T> std::vector<Tile<Arithmetic<T>>> chunks_of(const TiledBand<T>& a, const ChasePlan& plan) {
  using Sum = Arithmetic<T>;
  const Index n = plan.order;
  const Tile<Sum> narrowed = a.width > plan.width ? narrowed_band(a, plan) : Tile<Sum>();
  std::vector<Tile<Sum>> chunks;
  for (Index first = 0; first < n || chunks.size() < 2; first += plan.chunk_columns) {
    const Range columns{first, std::min(n, first + plan.chunk_columns)};
    const Tile<Sum>& chunk =
        chunks.emplace_back(empty_band<Sum>(band_storage(plan.width, std::max<Index>(columns.size(), 1))));
    const Shape diagonals{plan.width + 1, columns.size()};
    if (a.width == plan.width)
      gather(a, columns, chunk);
    else
      submit({}, Copy<Sum>{}, narrowed.block({2 * a.width - plan.width, first}, diagonals),
             chunk.block({plan.width, 0}, diagonals));
  }
  return chunks;
}

template <class T> void chase(BidiagonalReduction<T>& result, const ChasePlan& plan) {
  const std::vector<Tile<T>>& chunks = result.bidiagonal.chunks;
  const Index n = plan.order;
  const Index last = std::ssize(chunks) - 2;
  for (Index sweep = 0; sweep < n - 1; sweep += plan.sweeps_per_task) {
    const Index count = std::min(plan.sweeps_per_task, n - 1 - sweep);
    const Index recorded = plan.bundle_sweeps > 0 ? ChaseBlocks{n, plan.width, sweep, count}.record().rows : 0;
    const Tile<T> carry({plan.width + 1 + 2 * recorded, count}, band_owner);
    const Index first = std::min((sweep + 1) / plan.chunk_columns, last);
    Chase<T> task{};
    for (Index k = first; k <= last; ++k) {
      task = {n, plan.width, sweep, count, k * plan.chunk_columns, plan.chunk_columns, k == first, k == last, recorded};
      submit({}, task, chunks[k], chunks[k + 1], carry);
    }
    if (plan.bundle_sweeps == 0) continue;
    result.q.add(carry.row_range(task.record_row(Side::left), recorded));
    result.p.add(carry.row_range(task.record_row(Side::right), recorded));
  }
}

}  // namespace

template <class T> BidiagonalReduction<Arithmetic<T>> chase_bulges(const TiledBand<T>& band, const ChasePlan& plan) {
  using Reflectors = ChaseReflectors<Arithmetic<T>>;
  BidiagonalReduction<Arithmetic<T>> result{
      {chunks_of(band, plan), plan.order, plan.chunk_columns, plan.width}, Reflectors(plan), Reflectors(plan)};
  chase(result, plan);
  return result;
}

#define INSTANTIATE(T) template BidiagonalReduction<Arithmetic<T>> chase_bulges(const TiledBand<T>&, const ChasePlan&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
INSTANTIATE(Half)

}  // namespace starla::core
