#pragma once

#include "codelets/elementwise/copy.hpp"
#include "graphs/base/blocks.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// Copies a region of a matrix into another, from its column `first` on, in any two tilings.
template <class T> void copy_region(const Matrix<T>& from, Region region, const Matrix<T>& to, Index first = 0) {
  for (const Piece<T>& source : pieces(from, region)) {
    const Position corner{source.region.rows.begin - region.rows.begin,
                          source.region.cols.begin - region.cols.begin + first};
    const Region place = region_at(corner, source.region.shape());
    for (const Piece<T>& target : pieces(to, place))
      submit({}, Copy<T>{}, cut(source.block, place, target.region), target.block);
  }
}

template <class T> void copy_columns(const Matrix<T>& from, Range columns, const Matrix<T>& to, Index first = 0) {
  copy_region(from, {{0, from.rows()}, columns}, to, first);
}

}  // namespace starla::core
