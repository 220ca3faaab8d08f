// CBLAS and LAPACKE on our element types.
#pragma once

#include "codelets/backend/vendor.hpp"

#define lapack_complex_float starla::core::Complex<float>
#define lapack_complex_double starla::core::Complex<double>
#include <cblas.h>
#include <lapacke.h>
