// The element types, with one arithmetic for the CPU and the GPU.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#define STARLA_HD __host__ __device__
#else
#define STARLA_HD
#endif

// Compiles a CPU loop for several vector widths, and picks one when the program starts.
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__clang__) && !defined(__CUDACC__)
#define STARLA_VECTORISED __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define STARLA_VECTORISED
#endif

// Explicit instantiations go through these lists.
#define STARLA_FOR_ARITHMETIC_TYPES(X) X(float) X(double) X(Complex<float>) X(Complex<double>)
#define STARLA_FOR_STORAGE_TYPES(X) STARLA_FOR_ARITHMETIC_TYPES(X) X(Half) X(BFloat16)

namespace starla::core {

using Index = std::int64_t;

STARLA_HD constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
STARLA_HD constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

template <class To, class From> STARLA_HD To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
}

/// Laid out like std::complex, whose operators do not compile for the GPU.
template <class R> struct alignas(2 * sizeof(R)) Complex {
  R re, im;

  Complex() = default;
  STARLA_HD constexpr Complex(R real, R imaginary = 0) : re(real), im(imaginary) {}

  friend STARLA_HD Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend STARLA_HD Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend STARLA_HD Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend STARLA_HD Complex operator*(Complex a, R b) { return {a.re * b, a.im * b}; }
  friend STARLA_HD Complex operator/(Complex a, R b) { return {a.re / b, a.im / b}; }
  friend STARLA_HD Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend STARLA_HD bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  STARLA_HD Complex& operator+=(Complex b) { return *this = *this + b; }
  STARLA_HD Complex& operator-=(Complex b) { return *this = *this - b; }
};

/// IEEE binary16, for storage only.
struct Half {
  std::uint16_t bits;

  Half() = default;
  STARLA_HD explicit Half(float value) {
#ifdef __CUDA_ARCH__
    bits = __half_as_ushort(__float2half_rn(value));
#else
    const auto word = bits_as<std::uint32_t>(value);
    const std::uint32_t size = word & 0x7fffffffU;
    // Adding 1/2 leaves a subnormal's rounded significand in the low bits.
    const std::uint32_t subnormal = bits_as<std::uint32_t>(bits_as<float>(size) + 0.5F) - 0x3f000000U;
    const std::uint32_t normal = (size - (112U << 23) + 0xfffU + ((size >> 13) & 1U)) >> 13;
    const std::uint32_t special = size > 0x7f800000U ? 0x7e00U : 0x7c00U;
    const std::uint32_t finite = size < (113U << 23) ? subnormal : normal;
    bits = static_cast<std::uint16_t>((size >= (143U << 23) ? special : finite) | ((word >> 16) & 0x8000U));
#endif
  }
  STARLA_HD explicit operator float() const {
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(bits));
#else
    const std::uint32_t size = bits & 0x7fffU;
    const std::uint32_t normal = (size << 13) + ((size >= 0x7c00U ? 224U : 112U) << 23);
    const auto subnormal = bits_as<std::uint32_t>(static_cast<float>(static_cast<int>(size)) * 0x1p-24F);
    return bits_as<float>((size < 0x400U ? subnormal : normal) | ((bits & 0x8000U) << 16));
#endif
  }
};

/// The upper half of a float, for storage only.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  STARLA_HD explicit BFloat16(float value) {
    const auto word = bits_as<std::uint32_t>(value);
    const bool nan = (word & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<std::uint16_t>(nan ? 0x7fc0U : (word + 0x7fffU + ((word >> 16) & 1U)) >> 16);
  }
  STARLA_HD explicit operator float() const { return bits_as<float>(static_cast<std::uint32_t>(bits) << 16); }
};

template <class T> constexpr bool is_complex = false;
template <class R> constexpr bool is_complex<Complex<R>> = true;
template <class T> constexpr bool is_16_bit = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

/// The type in which sums of T are formed.
template <class T> using Arithmetic = std::conditional_t<is_16_bit<T>, float, T>;
/// T in FP64.
template <class T> using Wide = std::conditional_t<is_complex<T>, Complex<double>, double>;
template <class T>
using Real = std::conditional_t<std::is_same_v<T, double> || std::is_same_v<T, Complex<double>>, double, float>;

template <class T> constexpr double epsilon = std::numeric_limits<Real<T>>::epsilon();

template <class T> STARLA_HD Real<T> real(T x) {
  if constexpr (is_complex<T>)
    return x.re;
  else
    return static_cast<Real<T>>(x);
}

template <class T> STARLA_HD Real<T> imag([[maybe_unused]] T x) {
  if constexpr (is_complex<T>)
    return x.im;
  else
    return 0;
}

template <class T> STARLA_HD T conj(T x) {
  if constexpr (is_complex<T>)
    return {x.re, -x.im};
  else
    return x;
}

template <class T> STARLA_HD Real<T> abs_squared(T x) {
  if constexpr (is_complex<T>)
    return x.re * x.re + x.im * x.im;
  else
    return real(x) * real(x);
}

/// The size by which LAPACK chooses pivots.
template <class T> STARLA_HD Real<T> abs1(T x) { return std::fabs(real(x)) + std::fabs(imag(x)); }

template <class T> STARLA_HD bool is_finite(T x) { return std::isfinite(real(x)) && std::isfinite(imag(x)); }

/// 1/x, without squaring a complex x.
template <class T> STARLA_HD T reciprocal(T x) {
  if constexpr (is_complex<T>) {
    const Real<T> size = std::fabs(x.re) + std::fabs(x.im);
    return conj(x / size) / (abs_squared(x / size) * size);
  } else {
    return 1 / x;
  }
}

template <class T> STARLA_HD T quotient(T a, T b) {
  if constexpr (is_complex<T>)
    return a * reciprocal(b);
  else
    return a / b;
}

/// Rounds to To. A real To drops the imaginary part.
template <class To, class From> STARLA_HD To convert(From x) {
  if constexpr (std::is_same_v<To, From>)
    return x;
  else if constexpr (is_complex<To>)
    return {static_cast<Real<To>>(real(x)), static_cast<Real<To>>(imag(x))};
  else
    return To(static_cast<Real<To>>(real(x)));
}

template <class T> STARLA_HD Wide<T> widen(T x) { return convert<Wide<T>>(x); }

}  // namespace starla::core
