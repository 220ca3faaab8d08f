! The body of the module for arrays of the type SCALAR, whose constant in the C API is PRECISION_CODE.
#include "generics.inc"
  public :: starla_host_array, starla_block_cyclic_array

  interface starla_solve
    module procedure solve_vector
  end interface
  interface starla_host_array
    module procedure host_view
  end interface
  interface starla_block_cyclic_array
    module procedure block_cyclic_view
  end interface

contains
#include "routines.inc"

  integer function solve_vector(a, b, x)
    MATRIX, intent(in), target :: a
    SCALAR, intent(in), target :: b(:)
    SCALAR, intent(inout), target :: x(:)
    SCALAR :: column(size(x), 1)
    solve_vector = solve(a, reshape(b, [size(b), 1]), column)
    if (solve_vector == starla_success) x = column(:, 1)
  end function

  ! A section is used where it lies, by its strides.
  type(starla_array) function view(a)
    MATRIX, intent(in), target, optional :: a
    view = starla_array()
    if (.not. present(a)) return
    view = starla_array(on_host, PRECISION_CODE, c_null_ptr, size(a, 1, c_int64_t), size(a, 2, c_int64_t))
    view%col_stride = view%rows
    if (view%rows == 0 .or. view%cols == 0) return
    view%data = c_loc(a(1, 1))
    if (view%rows > 1) view%row_stride = entries_before(c_loc(a(2, 1)))
    if (view%cols > 1) view%col_stride = entries_before(c_loc(a(1, 2)))
  contains
    integer(c_int64_t) function entries_before(place)
      type(c_ptr), intent(in) :: place
      integer(c_intptr_t) :: bytes
      bytes = transfer(place, bytes) - transfer(view%data, bytes)
      entries_before = bytes / (storage_size(a) / 8)
      ! The components of an array of a derived type may lie so. The routine then refuses the array as unknown.
      if (entries_before * (storage_size(a) / 8) /= bytes) view%precision = 0
    end function
  end function

  ! A generic name needs an argument that is not optional.
  type(starla_array) function host_view(a)
    MATRIX, intent(in), target :: a
    host_view = view(a)
  end function

  type(starla_array) function block_cyclic_view(local, descriptor, grid_rows, grid_cols, grid_order) result(a)
    MATRIX, intent(in), target :: local
    integer, intent(in) :: descriptor(9), grid_rows, grid_cols
    character, intent(in), optional :: grid_order
    a = view(local)
    a%place = block_cyclic
    a%descriptor = descriptor
    a%grid_rows = grid_rows
    a%grid_cols = grid_cols
    a%grid_order = letter(grid_order, "R")
  end function
