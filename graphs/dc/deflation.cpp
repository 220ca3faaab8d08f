#include "graphs/dc/deflation.hpp"

#include "codelets/spectral/merge_table.hpp"

namespace starla::core {
namespace {

struct Pole {
  Index position;
  double d, z, first, last;
  Index partner = 0;
  double cosine = 1, sine = 0;
};

/// Moves all of the weight of `deflated` to `kept`.
void rotate(Pole& deflated, Pole& kept) {
  if (deflated.z == 0) return;
  const double length = std::hypot(deflated.z, kept.z);
  const double c = deflated.cosine = kept.z / length;
  const double s = deflated.sine = deflated.z / length;
  deflated.partner = kept.position;
  for (const auto member : {&Pole::z, &Pole::first, &Pole::last})
    std::tie(kept.*member, deflated.*member) =
        std::pair(c * kept.*member + s * deflated.*member, c * deflated.*member - s * kept.*member);
}

}  // namespace

void deflate(In<double> bidiagonal, In<double> summary, Range columns, Index middle, double unit, View<double> table) {
  const auto pole_at = [&](Index k) {
    return k <= middle ? Pole{k, summary(k, 0), bidiagonal(middle, 0) * summary(k, 2), summary(k, 1), 0}
                       : Pole{k, summary(k, 0), bidiagonal(middle, 1) * summary(k, 1), 0, summary(k, 2)};
  };
  std::vector<Pole> others;
  for (Index k = columns.begin; k < columns.end - 1; ++k) {
    if (k != middle) others.push_back(pole_at(k));
  }
  std::ranges::stable_sort(others, {}, &Pole::d);
  constexpr double least = 1e-30;  // the whole has a norm near 1, and the secular equation takes high powers
  const double tolerance = std::max(
      least, unit * std::max({others.back().d, std::abs(bidiagonal(middle, 0)), std::abs(bidiagonal(middle, 1))}));

  std::vector<Pole> poles{pole_at(middle)};
  Pole null = pole_at(columns.end - 1);
  if (std::abs(null.z) > least) rotate(null, poles[0]);
  if (std::abs(poles[0].z) < tolerance) poles[0].z = tolerance;
  std::vector<Pole> deflated;
  for (Pole pole : others) {
    if (std::abs(pole.z) <= tolerance) {
      deflated.push_back(pole);
      continue;
    }
    pole.d = std::max(pole.d, tolerance);
    if (poles.size() > 1 && pole.d - poles.back().d <= tolerance) {
      rotate(poles.back(), pole);
      deflated.push_back(poles.back());
      poles.pop_back();
    }
    poles.push_back(pole);
  }

  const Index count = std::ssize(poles);
  poles.insert(poles.end(), deflated.begin(), deflated.end());
  poles.push_back(null);
  Index row = columns.begin;
  for (const Pole& pole : poles) {
    const auto put = [&](MergeTable::Column column, auto value) { table(row, column) = static_cast<double>(value); };
    put(MergeTable::node_begin, columns.begin);
    put(MergeTable::node_poles, count);
    put(MergeTable::d, pole.d);
    put(MergeTable::z, pole.z);
    put(MergeTable::origin, pole.d);
    put(MergeTable::first, pole.first);
    put(MergeTable::last, pole.last);
    put(MergeTable::position, pole.position);
    put(MergeTable::partner, pole.partner);
    put(MergeTable::cosine, pole.cosine);
    put(MergeTable::sine, pole.sine);
    ++row;
  }
}

}  // namespace starla::core
