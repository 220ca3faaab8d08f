! Gives each routine of routines.inc its generic name. The modules of starla.F90 share these names.
  use starla_bindings
  implicit none
  private
  public :: starla_gemm, starla_herk, starla_cholesky, starla_lu, starla_qr, starla_polar, starla_solve
  public :: starla_solve_triangular, starla_solve_with_cholesky, starla_solve_with_lu, starla_lstsq, starla_inverse
  public :: starla_eigh, starla_eigh_with_cholesky, starla_svd

  interface starla_gemm
    module procedure gemm
  end interface
  interface starla_herk
    module procedure herk
  end interface
  interface starla_cholesky
    module procedure cholesky
  end interface
  interface starla_lu
    module procedure lu
  end interface
  interface starla_qr
    module procedure qr
  end interface
  interface starla_polar
    module procedure polar
  end interface
  interface starla_solve
    module procedure solve
  end interface
  interface starla_solve_triangular
    module procedure solve_triangular
  end interface
  interface starla_solve_with_cholesky
    module procedure solve_with_cholesky
  end interface
  interface starla_solve_with_lu
    module procedure solve_with_lu
  end interface
  interface starla_lstsq
    module procedure lstsq
  end interface
  interface starla_inverse
    module procedure inverse
  end interface
  interface starla_eigh
    module procedure eigh
  end interface
  interface starla_eigh_with_cholesky
    module procedure eigh_with_cholesky
  end interface
  interface starla_svd
    module procedure svd
  end interface
