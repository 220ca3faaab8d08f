! The declarations of <starla/starla.h>, whose comments are the reference.
! A letter goes as an integer of its size, since gfortran 12 passes a character by value wrongly.
module starla_bindings
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: starla_success = 0, starla_numerical_error = 1, starla_input_error = 2, starla_resource_error = 3
  integer, parameter :: starla_f32 = 1, starla_f64 = 2, starla_c64 = 3, starla_c128 = 4
  integer, parameter :: no_array = 0, on_host = 1, on_device = 2, block_cyclic = 3

  type, bind(c) :: starla_settings
    integer(c_int) :: cpus = -1, gpus = -1
    integer(c_int64_t) :: host_memory = -1, gpu_memory = -1, tile = -1
    integer(c_int) :: uses_communicator = 0, communicator = 0, checks = 0
  end type

  type, bind(c) :: starla_report
    real(c_double) :: seconds, check_ratio
    integer(c_int64_t) :: cpu_tasks, gpu_tasks
  end type

  type, bind(c) :: starla_array
    integer(c_int) :: place = no_array, precision = 0
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: rows = 0, cols = 0, row_stride = 1, col_stride = 0
    integer(c_int) :: device = 0
    type(c_ptr) :: stream = c_null_ptr
    integer(c_int) :: descriptor(9) = 0, grid_rows = 0, grid_cols = 0
    integer(c_signed_char) :: grid_order = 0
  end type

  interface
    type(c_ptr) function c_message() bind(c, name="starla_message")
      import
    end function

    integer(c_size_t) function c_length(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function

    integer(c_int) function starla_start(settings) bind(c)
      import
      type(starla_settings), intent(in), optional :: settings
    end function

    integer(c_int) function starla_stop() bind(c)
      import
    end function

    integer(c_int) function starla_last_report(report) bind(c)
      import
      type(starla_report), intent(out) :: report
    end function

    integer(c_int) function c_gemm(op_a, op_b, alpha, a, b, beta, c) bind(c, name="starla_gemm")
      import
      integer(c_signed_char), value :: op_a, op_b
      real(c_double), value :: alpha, beta
      type(starla_array), intent(in) :: a, b, c
    end function

    integer(c_int) function c_herk(op, alpha, a, beta, c) bind(c, name="starla_herk")
      import
      integer(c_signed_char), value :: op
      real(c_double), value :: alpha, beta
      type(starla_array), intent(in) :: a, c
    end function

    integer(c_int) function c_cholesky(uplo, a, l) bind(c, name="starla_cholesky")
      import
      integer(c_signed_char), value :: uplo
      type(starla_array), intent(in) :: a, l
    end function

    integer(c_int) function c_lu(a, factors, count, pivots) bind(c, name="starla_lu")
      import
      type(starla_array), intent(in) :: a, factors
      integer(c_int64_t), value :: count
      integer(c_int), intent(inout) :: pivots(*)
    end function

    integer(c_int) function c_qr(a, q, r) bind(c, name="starla_qr")
      import
      type(starla_array), intent(in) :: a, r
      type(starla_array), intent(in), optional :: q
    end function

    integer(c_int) function c_polar(a, u, p) bind(c, name="starla_polar")
      import
      type(starla_array), intent(in) :: a, u
      type(starla_array), intent(in), optional :: p
    end function

    integer(c_int) function c_solve(a, b, x) bind(c, name="starla_solve")
      import
      type(starla_array), intent(in) :: a, b, x
    end function

    integer(c_int) function c_solve_triangular(uplo, op, a, b, x) bind(c, name="starla_solve_triangular")
      import
      integer(c_signed_char), value :: uplo, op
      type(starla_array), intent(in) :: a, b, x
    end function

    integer(c_int) function c_solve_with_cholesky(l, b, x) bind(c, name="starla_solve_with_cholesky")
      import
      type(starla_array), intent(in) :: l, b, x
    end function

    integer(c_int) function c_solve_with_lu(factors, count, pivots, b, x) bind(c, name="starla_solve_with_lu")
      import
      type(starla_array), intent(in) :: factors, b, x
      integer(c_int64_t), value :: count
      integer(c_int), intent(in) :: pivots(*)
    end function

    integer(c_int) function c_lstsq(a, b, x) bind(c, name="starla_lstsq")
      import
      type(starla_array), intent(in) :: a, b, x
    end function

    integer(c_int) function c_inverse(a, x) bind(c, name="starla_inverse")
      import
      type(starla_array), intent(in) :: a, x
    end function

    integer(c_int) function c_eigh(uplo, a, b, first, count, values, vectors) bind(c, name="starla_eigh")
      import
      integer(c_signed_char), value :: uplo
      type(starla_array), intent(in) :: a
      type(starla_array), intent(in), optional :: b, vectors
      integer(c_int64_t), value :: first, count
      real(c_double), intent(inout) :: values(*)
    end function

    integer(c_int) function c_eigh_with_cholesky(uplo, a, l, first, count, values, vectors) &
      bind(c, name="starla_eigh_with_cholesky")
      import
      integer(c_signed_char), value :: uplo
      type(starla_array), intent(in) :: a, l
      type(starla_array), intent(in), optional :: vectors
      integer(c_int64_t), value :: first, count
      real(c_double), intent(inout) :: values(*)
    end function

    integer(c_int) function c_svd(a, count, values, u, vt) bind(c, name="starla_svd")
      import
      type(starla_array), intent(in) :: a
      type(starla_array), intent(in), optional :: u, vt
      integer(c_int64_t), value :: count
      real(c_double), intent(inout) :: values(*)
    end function
  end interface
end module
