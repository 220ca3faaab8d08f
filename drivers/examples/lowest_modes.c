// starla-lowest-modes
//
// The three lowest frequencies of a string that is fixed at both ends, by linear finite elements: K·x = λ·M·x.
// They approach π, 2π and 3π.
#include <math.h>
#include <starla/starla.h>
#include <stdio.h>

enum { order = 200, modes = 3 };

int main(void) {
  static double stiffness[order][order], mass[order][order], shapes[modes][order];
  const double step = 1.0 / (order + 1);
  // Arrays are stored by columns, so [j][i] is the entry (i, j). Only the lower triangles are read.
  for (int j = 0; j < order; ++j) {
    stiffness[j][j] = 2 / step;
    mass[j][j] = 4 * step / 6;
    if (j + 1 == order) break;
    stiffness[j][j + 1] = -1 / step;
    mass[j][j + 1] = step / 6;
  }
  const starla_array k = starla_host_array(STARLA_F64, stiffness, order, order, order);
  const starla_array m = starla_host_array(STARLA_F64, mass, order, order, order);
  const starla_array x = starla_host_array(STARLA_F64, shapes, order, modes, order);

  double squares[modes];
  starla_status status = starla_start(NULL);
  if (status == STARLA_SUCCESS) status = starla_eigh('L', &k, &m, 0, modes, squares, &x);
  if (status != STARLA_SUCCESS) {
    fprintf(stderr, "%s\n", starla_message());
    return status;
  }
  for (int mode = 0; mode < modes; ++mode) printf("%.6f\n", sqrt(squares[mode]));
  return starla_stop();
}
