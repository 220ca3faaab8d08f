#pragma once

#include "codelets/base/scalar.hpp"

#ifdef __CUDACC__
#define STARLA_SUMS(...) _Pragma("unroll 4")
#else
#define STARLA_PRAGMA(text) _Pragma(#text)
#define STARLA_SUMS(...) STARLA_PRAGMA(omp simd reduction(__VA_ARGS__))
#endif

namespace starla::core {

/// A root lies `shift` away from the nearest pole, so that its distances from all poles are accurate.
struct SecularRoot {
  double origin, shift;
};

/// How the threads of one root share its sums, where it has only one.
struct OneLane {
  static constexpr int lanes = 1, lane = 0;
  STARLA_HD static double total(double part) { return part; }
};

/// 1 + Σ z²/(d − λ) = 0, for ascending poles d. `Poles` has their `count`, d(k), z(k), distance(d, origin, shift)
/// for d − λ, the division to use, and the members of OneLane.
template <class Poles> struct SecularEquation {
  Poles poles;

  /// The one above a pole. Each step fits a pole on either side to the terms there (Li's middle way), within a bracket.
  STARLA_HD SecularRoot root(int own) const {
    const bool is_last = own + 1 == poles.count;
    double origin = poles.d(own);
    double gap = is_last ? 0 : poles.distance(poles.d(own + 1), origin, 0);  // to the other pole
    for (int k = poles.lane; is_last && k < poles.count; k += poles.lanes) gap += 2.001 * poles.z(k) * poles.z(k);
    if (is_last) gap = poles.total(gap);
    const double noise = epsilon<double> * (2 + std::sqrt(static_cast<double>(poles.count)) / 8);
    double share = 0.5;  // of the gap
    double low = 0x1p-400;
    double high = 0.5;
    for (int step = 0; step < 200; ++step) {
      const Terms below = terms(0, own + 1, origin, share * gap);
      const Terms above = terms(own + 1, poles.count, origin, share * gap);
      const double f = 1 + below.value + above.value;
      if (step == 0 && f < 0 && !is_last) {
        origin = poles.d(own + 1);
        gap = -gap;
      }
      (f * gap > 0 ? high : low) = share;
      const double near = (gap > 0 ? below : above).slope * gap * share;
      const double far = (gap > 0 ? above : below).slope * gap * (1 - share);
      // The fit is c − s/share + t/(1 − share), in the sign in which it rises.
      const double sign = gap > 0 ? 1 : -1;
      const double c = sign * (f + near - far);
      const double s = sign * near * share;
      const double b = c + s + sign * far * (1 - share);
      const double radical = std::sqrt(std::fmax(b * b - 4 * c * s, 0.0));
      const double next = b > 0 ? 2 * s / (b + radical) : (b - radical) / (2 * c);
      const bool is_inside = next >= low && next <= high;
      const bool is_done = std::fabs(f) <= noise * (1 - below.value + above.value + std::fabs(near)) ||
                           std::fmin(std::fabs(next - share), high - low) <= 2 * epsilon<double> * share;
      if (is_done) {
        share = is_inside ? next : share;
        break;
      }
      share = is_inside && (step < 20 || step % 2 == 0) ? next : std::sqrt(low * high);
    }
    return {origin, share * gap};
  }

  struct Terms {
    double value, slope;
  };
  STARLA_HD Terms terms(int begin, int end, double origin, double shift) const {
    double value = 0;
    double slope = 0;
    STARLA_SUMS(+ : value, slope)
    for (int k = begin + poles.lane; k < end; k += Poles::lanes) {
      const double ratio = poles.divide(poles.z(k), poles.distance(poles.d(k), origin, shift));
      value += ratio * poles.z(k);
      slope += ratio * ratio;
    }
    return {poles.total(value), poles.total(slope)};
  }
};

}  // namespace starla::core
