#include "codelets/spectral/secular.hpp"

namespace starla::core {
namespace {

STARLA_VECTORISED void solve_rows(const Secular& secular, In<double> table, View<double> part) {
  for (Index i = 0; i < part.rows; ++i) secular(i, 0, table, part);
}

}  // namespace

void Secular::cpu(In<double> table, Out<double> part) const { solve_rows(*this, table, part); }

}  // namespace starla::core
