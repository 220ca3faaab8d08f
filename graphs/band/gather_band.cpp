#include "graphs/band/gather_band.hpp"

#include "codelets/band/narrow_band.hpp"
#include "codelets/elementwise/copy.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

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
  Tile<Sum> band(task.storage(), CompactBand<Sum>::owner);
  const Tile<Sum> buffer(task.buffer(), band.owner());
  submit({}, Clear<Sum>{}, band);
  gather(a, {0, plan.order}, band);
  while (task.last_wavefront < task.wavefronts()) {
    task.first_wavefront = task.last_wavefront;
    task.last_wavefront = std::min(task.wavefronts(), task.first_wavefront + tuning().wavefronts_per_task);
    submit({}, task, band, buffer);
  }
  return band;
}

}  // namespace

template <class T> CompactBand<Arithmetic<T>> gather_band(const TiledBand<T>& a, const ChasePlan& plan) {
  const StageScope stage(AlgorithmStage::chase);
  using Sum = Arithmetic<T>;
  const Tile<Sum> narrowed = a.width > plan.width ? narrowed_band(a, plan) : Tile<Sum>();
  CompactBand<Sum> band(plan);
  for (Index k = 0; k < std::ssize(band.chunks); ++k) {
    const Range columns = band.columns(k);
    const Shape diagonals{plan.width + 1, columns.size()};
    if (a.width == plan.width)
      gather(a, columns, band.chunks[k]);
    else
      submit({}, Copy<Sum>{}, narrowed.block({2 * a.width - plan.width, columns.begin}, diagonals),
             band.chunks[k].block({plan.width, 0}, diagonals));
  }
  return band;
}

#define INSTANTIATE(T) template CompactBand<Arithmetic<T>> gather_band(const TiledBand<T>&, const ChasePlan&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
INSTANTIATE(Half)

}  // namespace starla::core
