! Reaches every routine of the module, and every kind of array. test_c_api.py runs it.
program fortran_test
  use, intrinsic :: iso_c_binding
  use, intrinsic :: ieee_exceptions
  use starla
  implicit none
  integer, parameter :: n = 9, k = 4
  real(c_double), target :: large(2 * n, 3 * n), s(n, n), l(n, n)
  real(c_double) :: a(n, n), f(n, n), b(n, k), x(n, k), r(k, k), w(n), v(n)
  real(c_float) :: single(2, 2) = reshape([2, 1, 1, 2], [2, 2]), pair(2)
  complex(c_float_complex) :: c(2, 2)
  complex(c_double_complex) :: z(2, 2), y(2, 2)
  type(starla_report) :: report
  type(starla_array) :: dealt
  integer :: pivots(n), i

  if (ieee_support_halting(ieee_invalid)) call ieee_set_halting_mode(ieee_usual, .true.)
  large = reshape([(sin(real(i, c_double)**2), i=1, size(large))], shape(large))
  a = large(2:2 * n:2, 3 * n:1:-3)
  b = large(:n, :k)
  call expect(starla_inverse(a, f) == starla_input_error, "a call before the start")
  call expect(index(starla_message(), "starla_inverse: Starla is not running") == 1, "its message")
  call succeed(starla_start(starla_settings(tile=4, checks=1)))

  call succeed(starla_gemm(large(2:2 * n:2, 3 * n:1:-3), b, x, op_a="T", alpha=2d0))
  call near(x, 2 * matmul(transpose(a), b), "gemm of a section")
  call succeed(starla_herk(a, s))
  call near(s, matmul(a, transpose(a)), "herk")
  call succeed(starla_cholesky(s, l, uplo="U"))
  call near(matmul(l, transpose(l)), s, "cholesky")
  call succeed(starla_solve_with_cholesky(l, b, x))
  call near(matmul(s, x), b, "solve_with_cholesky")
  call succeed(starla_solve_triangular(l, b, x, op="T"))
  call near(matmul(transpose(l), x), b, "solve_triangular")
  call succeed(starla_lu(a, f, pivots))
  call succeed(starla_solve_with_lu(f, pivots, b, x))
  call near(matmul(a, x), b, "lu")
  call succeed(starla_solve(a, b(:, 2), v))
  call succeed(starla_solve(a, b, large(n + 1:, :2 * k:2)))
  call near(large(n + 1:, :2 * k:2), x, "solve into a section")
  call near(reshape(v, [n, 1]), x(:, 2:2), "solve for a vector")
  call succeed(starla_inverse(a, f))
  call near(matmul(f, b), x, "inverse")
  call succeed(starla_lstsq(b, matmul(b, a(:k, :k)), r))
  call near(r, a(:k, :k), "lstsq")
  call succeed(starla_qr(b, x, r))
  call near(matmul(x, r), b, "qr")
  call succeed(starla_polar(b, x, r))
  call near(matmul(x, r), b, "polar")
  call succeed(starla_svd(b, w(:k), x, r))
  call near(matmul(x * spread(w(:k), 1, n), r), b, "svd")
  f = a + transpose(a)
  call succeed(starla_eigh(f, w, b=s))
  call succeed(starla_eigh_with_cholesky(f, l, v(:k), x, first=3))
  call near(matmul(f, x), matmul(s, x) * spread(w(3:k + 2), 1, n), "eigh")

  dealt = starla_block_cyclic_array(s, [1, 0, n, n, 2, 2, 0, 0, n], 1, 1)
  call succeed(starla_cholesky(dealt, dealt))
  call near(s, l, "a block-cyclic array")
  call succeed(starla_svd(starla_host_array(l), w))
  call succeed(starla_svd(l, v))
  call near(reshape(w, [n, 1]), reshape(v, [n, 1]), "a view")
  dealt = starla_device_array(starla_f64, c_loc(l), n, n, n, device=77)
  call expect(starla_svd(dealt, w) == starla_resource_error, "an array on no GPU")

  call succeed(starla_eigh(single, pair))
  call expect(all(abs(pair - [1, 3]) < 1e-5), "FP32")
  c = reshape([(2, 0), (0, 1), (0, -1), (2, 0)], [2, 2])
  call succeed(starla_svd(c, pair))
  call expect(all(abs(pair - [3, 1]) < 1e-5), "complex FP32")
  z = c
  call succeed(starla_inverse(z, y))
  call expect(all(abs(3 * y - conjg(z)) < 1e-12), "complex FP64")
  call succeed(starla_last_report(report))
  call expect(report%check_ratio < 30 .and. report%cpu_tasks + report%gpu_tasks > 0, "the report")
  call expect(starla_cholesky(-z, y) == starla_numerical_error, "a matrix that is not definite")
  call expect(starla_lu(a, f, pivots(:k)) == starla_input_error, "too few pivots")
  call succeed(starla_stop())
  print "(a)", "passed"

contains
  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop what
  end subroutine

  subroutine succeed(status)
    integer, intent(in) :: status
    call expect(status == starla_success, starla_message())
  end subroutine

  subroutine near(found, expected, what)
    real(c_double), intent(in) :: found(:, :), expected(:, :)
    character(*), intent(in) :: what
    call expect(norm2(found - expected) <= 1d-10 * norm2(expected), what)
  end subroutine
end program
