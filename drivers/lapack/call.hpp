// A call's arguments, by their places in LAPACK's signature, counted from 0.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "drivers/lapack/engine.h"
#include "starla/starla.hpp"

namespace starla::lapack {

/// Leaves the call to the program's LAPACK, which also reports bad arguments through its xerbla.
struct Declined : std::exception {};

inline void require(bool condition) {
  if (!condition) throw Declined();
}

class Call {
 public:
  explicit Call(const LapackCall& call);

  /// Without the letter of the precision.
  std::string_view stem() const { return call_.routine + 1; }
  bool is_complex() const { return has_imaginary_parts(precision_); }

  /// In upper case. It must be among those allowed.
  char letter(int k, std::string_view allowed) const;
  Uplo uplo(int k) const { return letter(k, "LU") == 'L' ? Uplo::lower : Uplo::upper; }
  std::int64_t integer(int k) const;
  double real(int k) const;
  /// With its leading dimension in the next place.
  ArrayView array(int k, std::int64_t rows, std::int64_t cols) const;
  /// Of the arrays from place k on, each followed by its length. It gets their best lengths into their first entries,
  /// as LAPACK leaves them.
  void require_workspaces(int k, std::initializer_list<std::int64_t> least) const;

  /// It starts the workers, so the arguments are checked first.
  Matrix matrix(const ArrayView& array) const;
  const Runtime& runtime() const;

  void set_integer(int k, std::int64_t value, std::int64_t entry = 0) const;
  void set_reals(int k, const std::vector<double>& values) const;

 private:
  bool is_double() const { return precision_ == Precision::f64 || precision_ == Precision::c128; }

  const LapackCall& call_;
  Precision precision_;
};

/// A result on the host. Nothing is written to the caller's arrays until all results are there, since writing cannot
/// fail.
class Staged {
 public:
  explicit Staged(const Matrix& result);
  Staged() = default;

  /// Its first rows and columns.
  void write(const ArrayView& target) const;
  /// The lower triangle, or as the upper one its adjoint.
  void write_triangle(Uplo uplo, const ArrayView& target) const;

 private:
  std::unique_ptr<std::byte[]> bytes_;
  ArrayView view_;
};

void syev(const Call& call);
void syevr(const Call& call);
void syevx(const Call& call);
void sygv(const Call& call);
void sygvx(const Call& call);
void gesvd(const Call& call);
void gesdd(const Call& call);
void potrf(const Call& call);
void potri(const Call& call);
void posv(const Call& call);
void getrf(const Call& call);
void gesv(const Call& call);

}  // namespace starla::lapack
