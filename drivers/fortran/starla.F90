! The module `starla`: the routines of the C API under generic names, for assumed-shape arrays of four types and for
! views of arrays on a GPU or over ranks. Fortran has no templates, so one module for each includes the same text.

#define MATRIX SCALAR, dimension(:, :)
#define RESULT_INTENT inout

#define REAL_KIND c_float
#define SCALAR real(c_float)
#define PRECISION_CODE starla_f32
module starla_for_f32
#include "typed.inc"
end module
#undef SCALAR
#undef PRECISION_CODE

#define SCALAR complex(c_float_complex)
#define PRECISION_CODE starla_c64
module starla_for_c64
#include "typed.inc"
end module
#undef SCALAR
#undef PRECISION_CODE
#undef REAL_KIND

#define REAL_KIND c_double
#define SCALAR real(c_double)
#define PRECISION_CODE starla_f64
module starla_for_f64
#include "typed.inc"
end module
#undef SCALAR
#undef PRECISION_CODE

#define SCALAR complex(c_double_complex)
#define PRECISION_CODE starla_c128
module starla_for_c128
#include "typed.inc"
end module
#undef MATRIX
#undef RESULT_INTENT

#define MATRIX type(starla_array)
#define RESULT_INTENT in
module starla_for_views
#include "generics.inc"
  public :: starla_device_array

contains
#include "routines.inc"

  type(starla_array) function view(a)
    MATRIX, intent(in), optional :: a
    view = starla_array()
    if (present(a)) view = a
  end function

  type(starla_array) function starla_device_array(precision, data, rows, cols, ld, device, stream) result(a)
    integer, intent(in) :: precision, rows, cols, ld
    type(c_ptr), intent(in) :: data
    integer, intent(in), optional :: device
    type(c_ptr), intent(in), optional :: stream
    a = starla_array(on_device, precision, data, rows, cols, 1, ld)
    if (present(device)) a%device = device
    if (present(stream)) a%stream = stream
  end function
end module

module starla
  use starla_bindings, only: starla_success, starla_numerical_error, starla_input_error, starla_resource_error, &
                             starla_f32, starla_f64, starla_c64, starla_c128, starla_settings, starla_report, &
                             starla_array, starla_start, starla_stop, starla_last_report
  use starla_for_f32
  use starla_for_f64
  use starla_for_c64
  use starla_for_c128
  use starla_for_views
  implicit none

contains
  function starla_message() result(text)
    use starla_bindings, only: c_char, c_f_pointer, c_length, c_message
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_message(), letters, [c_length(c_message())])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end function
end module
