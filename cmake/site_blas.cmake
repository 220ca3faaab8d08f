# A site's CBLAS and LAPACKE, in the place of the OpenBLAS of blas.cmake. Static libraries stay private, as that does.
include(CheckCSourceRuns)

set(blas_include_dirs ${STARLA_BLAS_INCLUDE_DIRS})
foreach(folder IN LISTS STARLA_BLAS_INCLUDE_DIRS)
  if(EXISTS ${folder}/mkl_cblas.h) # MKL has the same headers under names of its own
    file(CONFIGURE OUTPUT site_blas/cblas.h CONTENT "#include <mkl_cblas.h>\n")
    file(CONFIGURE OUTPUT site_blas/lapacke.h CONTENT "#include <mkl_lapacke.h>\n")
    list(PREPEND blas_include_dirs ${PROJECT_BINARY_DIR}/site_blas)
  endif()
endforeach()
set(blas_libraries ${STARLA_BLAS_LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS} m)

# A library with 64-bit integers links just as well, and would give wrong numbers.
block()
  set(CMAKE_REQUIRED_INCLUDES ${blas_include_dirs})
  set(CMAKE_REQUIRED_LIBRARIES ${blas_libraries})
  unset(STARLA_BLAS_WORKS CACHE)
  check_c_source_runs([[
    #include <cblas.h>
    #include <lapacke.h>
    int main(void) {
      double a[] = {1, 2, 3, 4};
      int pivots[4] = {0};
      const int info = LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, 2, 2, a, 2, (void*)pivots);
      return !(info == 0 && pivots[0] == 2 && pivots[1] == 2 && cblas_ddot(1, a, 1, a, 1) == 4);
    }]] STARLA_BLAS_WORKS)
endblock()
if(NOT STARLA_BLAS_WORKS)
  message(FATAL_ERROR "STARLA_BLAS_LIBRARIES and STARLA_BLAS_INCLUDE_DIRS must give CBLAS and LAPACKE with 32-bit "
                      "integers, and a small program that calls both has failed. CMake's log in CMakeFiles says why.")
endif()

function(link_own_blas target)
  target_link_libraries(${target} PRIVATE ${blas_libraries})
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
endfunction()
