#include "drivers/lapack/call.hpp"

#include <sys/mman.h>

#include <cctype>
#include <cstring>

namespace starla::lapack {
namespace {

template <class F> auto with_entry_type(Precision precision, F f) {
  if (precision == Precision::f32) return f(float{});
  if (precision == Precision::f64) return f(double{});
  return precision == Precision::c64 ? f(std::complex<float>{}) : f(std::complex<double>{});
}

template <class T> T& entry(const ArrayView& array, std::int64_t i, std::int64_t j) {
  return static_cast<T*>(array.data)[i + j * array.col_stride];
}

template <class T> T conjugated(T x) {
  if constexpr (std::is_floating_point_v<T>)
    return x;
  else
    return std::conj(x);
}

}  // namespace

Call::Call(const LapackCall& call)
    : call_(call),
      precision_(std::array{Precision::f32, Precision::f64, Precision::c64,
                            Precision::c128}[std::string_view("sdcz").find(call.routine[0])]) {}

char Call::letter(int k, std::string_view allowed) const {
  const auto given = static_cast<char>(std::toupper(*static_cast<const unsigned char*>(call_.arguments[k])));
  require(allowed.find(given) != std::string_view::npos);
  return given;
}

std::int64_t Call::integer(int k) const {
  return call_.has_wide_integers != 0 ? *static_cast<const std::int64_t*>(call_.arguments[k])
                                      : *static_cast<const std::int32_t*>(call_.arguments[k]);
}

double Call::real(int k) const {
  return is_double() ? *static_cast<const double*>(call_.arguments[k]) : *static_cast<const float*>(call_.arguments[k]);
}

ArrayView Call::array(int k, std::int64_t rows, std::int64_t cols) const {
  require(cols >= 0 && integer(k + 1) >= std::max<std::int64_t>(rows, 1));
  return {call_.arguments[k], precision_, rows, cols, 1, integer(k + 1)};
}

void Call::require_workspaces(int k, std::initializer_list<std::int64_t> least) const {
  if (call_.own == nullptr) return;
  LapackCall query = call_;
  std::int64_t minus_one = -1;  // in either width
  for (std::size_t n = 0; n < least.size(); ++n) {
    require(integer(k + 2 * static_cast<int>(n) + 1) >= 1);
    query.arguments[k + 2 * n + 1] = &minus_one;
  }
  call_own_lapack(&query);
  // The documented least is only a bound for some routines, which then ask for less.
  require(static_cast<double>(integer(k + 1)) >= std::min(static_cast<double>(*least.begin()), real(k)));
  for (std::size_t n = 1; n < least.size(); ++n) require(integer(k + 2 * static_cast<int>(n) + 1) >= least.begin()[n]);
}

void Call::set_integer(int k, std::int64_t value, std::int64_t entry) const {
  if (call_.has_wide_integers != 0)
    static_cast<std::int64_t*>(call_.arguments[k])[entry] = value;
  else
    static_cast<std::int32_t*>(call_.arguments[k])[entry] = static_cast<std::int32_t>(value);
}

void Call::set_reals(int k, const std::vector<double>& values) const {
  if (is_double())
    std::ranges::copy(values, static_cast<double*>(call_.arguments[k]));
  else
    std::ranges::transform(values, static_cast<float*>(call_.arguments[k]),
                           [](double value) { return static_cast<float>(value); });
}

Staged::Staged(const Matrix& result) {
  const std::size_t bytes =
      result.rows() * result.cols() * with_entry_type(result.precision(), [](auto zero) { return sizeof zero; });
  bytes_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
  // Faults on small pages would take longer than the copy.
  constexpr std::size_t page = 1 << 21;
  void* aligned = bytes_.get();
  if (std::size_t rest = bytes; std::align(page, page, aligned, rest) != nullptr)
    madvise(aligned, rest / page * page, MADV_HUGEPAGE);
  view_ = {bytes_.get(), result.precision(), result.rows(), result.cols(), 1, result.rows()};
  if (bytes > 0) result.copy_to(view_);
}

void Staged::write(const ArrayView& target) const {
  with_entry_type(view_.precision, [&]<class T>(T) {
    for (std::int64_t j = 0; j < target.cols && target.rows > 0; ++j)
      std::copy_n(&entry<T>(view_, 0, j), target.rows, &entry<T>(target, 0, j));
  });
}

void Staged::write_triangle(Uplo uplo, const ArrayView& target) const {
  with_entry_type(view_.precision, [&]<class T>(T) {
    const std::int64_t n = target.rows;
    for (std::int64_t j = 0; j < n && uplo == Uplo::lower; ++j)
      std::copy_n(&entry<T>(view_, j, j), n - j, &entry<T>(target, j, j));
    constexpr std::int64_t strip = 32;  // keeps the source's lines in the cache
    for (std::int64_t top = 0; top < n && uplo == Uplo::upper; top += strip) {
      for (std::int64_t j = top; j < n; ++j) {
        for (std::int64_t i = top; i <= std::min(j, top + strip - 1); ++i)
          entry<T>(target, i, j) = conjugated(entry<T>(view_, j, i));
      }
    }
  });
}

}  // namespace starla::lapack
