! The routines for one kind of array. Each module of starla.F90 includes this text, with these macros:
!   MATRIX         the type of a matrix, and its dimension
!   RESULT_INTENT  the intent of a matrix for a result; that of a view is `in`, since the view itself stays as it is
!   REAL_KIND      the kind of the scalars and the values
! The module then supplies `view`, which makes a starla_array of a MATRIX, or one that stands for none.

  integer function gemm(a, b, c, op_a, op_b, alpha, beta)
    MATRIX, intent(in), target :: a, b
    MATRIX, intent(RESULT_INTENT), target :: c
    character, intent(in), optional :: op_a, op_b
    real(REAL_KIND), intent(in), optional :: alpha, beta
    gemm = c_gemm(letter(op_a, "N"), letter(op_b, "N"), scalar(alpha, 1), view(a), view(b), scalar(beta, 0), view(c))
  end function

  integer function herk(a, c, op, alpha, beta)
    MATRIX, intent(in), target :: a
    MATRIX, intent(RESULT_INTENT), target :: c
    character, intent(in), optional :: op
    real(REAL_KIND), intent(in), optional :: alpha, beta
    herk = c_herk(letter(op, "N"), scalar(alpha, 1), view(a), scalar(beta, 0), view(c))
  end function

  integer function cholesky(a, l, uplo)
    MATRIX, intent(in), target :: a
    MATRIX, intent(RESULT_INTENT), target :: l
    character, intent(in), optional :: uplo
    cholesky = c_cholesky(letter(uplo, "L"), view(a), view(l))
  end function

  integer function lu(a, factors, pivots)
    MATRIX, intent(in), target :: a
    MATRIX, intent(RESULT_INTENT), target :: factors
    integer(c_int), intent(inout) :: pivots(:)
    lu = c_lu(view(a), view(factors), size(pivots, kind=c_int64_t), pivots)
  end function

  integer function qr(a, q, r)
    MATRIX, intent(in), target :: a
    MATRIX, intent(RESULT_INTENT), target, optional :: q
    MATRIX, intent(RESULT_INTENT), target :: r
    qr = c_qr(view(a), view(q), view(r))
  end function

  integer function polar(a, u, p)
    MATRIX, intent(in), target :: a
    MATRIX, intent(RESULT_INTENT), target :: u
    MATRIX, intent(RESULT_INTENT), target, optional :: p
    polar = c_polar(view(a), view(u), view(p))
  end function

  integer function solve(a, b, x)
    MATRIX, intent(in), target :: a, b
    MATRIX, intent(RESULT_INTENT), target :: x
    solve = c_solve(view(a), view(b), view(x))
  end function

  integer function solve_triangular(a, b, x, uplo, op)
    MATRIX, intent(in), target :: a, b
    MATRIX, intent(RESULT_INTENT), target :: x
    character, intent(in), optional :: uplo, op
    solve_triangular = c_solve_triangular(letter(uplo, "L"), letter(op, "N"), view(a), view(b), view(x))
  end function

  integer function solve_with_cholesky(l, b, x)
    MATRIX, intent(in), target :: l, b
    MATRIX, intent(RESULT_INTENT), target :: x
    solve_with_cholesky = c_solve_with_cholesky(view(l), view(b), view(x))
  end function

  integer function solve_with_lu(factors, pivots, b, x)
    MATRIX, intent(in), target :: factors, b
    integer(c_int), intent(in) :: pivots(:)
    MATRIX, intent(RESULT_INTENT), target :: x
    solve_with_lu = c_solve_with_lu(view(factors), size(pivots, kind=c_int64_t), pivots, view(b), view(x))
  end function

  integer function lstsq(a, b, x)
    MATRIX, intent(in), target :: a, b
    MATRIX, intent(RESULT_INTENT), target :: x
    lstsq = c_lstsq(view(a), view(b), view(x))
  end function

  integer function inverse(a, x)
    MATRIX, intent(in), target :: a
    MATRIX, intent(RESULT_INTENT), target :: x
    inverse = c_inverse(view(a), view(x))
  end function

  integer function eigh(a, values, vectors, b, first, uplo)
    MATRIX, intent(in), target :: a
    real(REAL_KIND), intent(inout) :: values(:)
    MATRIX, intent(RESULT_INTENT), target, optional :: vectors
    MATRIX, intent(in), target, optional :: b
    integer, intent(in), optional :: first
    character, intent(in), optional :: uplo
    real(c_double) :: found(size(values))
    eigh = c_eigh(letter(uplo, "L"), view(a), view(b), from_zero(first), size(values, kind=c_int64_t), found, &
                  view(vectors))
    if (eigh == starla_success) values = real(found, REAL_KIND)
  end function

  integer function eigh_with_cholesky(a, l, values, vectors, first, uplo) result(status)
    MATRIX, intent(in), target :: a, l
    real(REAL_KIND), intent(inout) :: values(:)
    MATRIX, intent(RESULT_INTENT), target, optional :: vectors
    integer, intent(in), optional :: first
    character, intent(in), optional :: uplo
    real(c_double) :: found(size(values))
    status = c_eigh_with_cholesky(letter(uplo, "L"), view(a), view(l), from_zero(first), &
                                  size(values, kind=c_int64_t), found, view(vectors))
    if (status == starla_success) values = real(found, REAL_KIND)
  end function

  integer function svd(a, values, u, vt)
    MATRIX, intent(in), target :: a
    real(REAL_KIND), intent(inout) :: values(:)
    MATRIX, intent(RESULT_INTENT), target, optional :: u, vt
    real(c_double) :: found(size(values))
    svd = c_svd(view(a), size(values, kind=c_int64_t), found, view(u), view(vt))
    if (svd == starla_success) values = real(found, REAL_KIND)
  end function

  real(c_double) function scalar(given, default)
    real(REAL_KIND), intent(in), optional :: given
    integer, intent(in) :: default
    scalar = default
    if (present(given)) scalar = given
  end function

  integer(c_signed_char) function letter(given, default)
    character, intent(in), optional :: given
    character, intent(in) :: default
    letter = transfer(default, letter)
    if (present(given)) letter = transfer(given, letter)
  end function

  integer(c_int64_t) function from_zero(first)
    integer, intent(in), optional :: first
    from_zero = 0
    if (present(first)) from_zero = first - 1
  end function
