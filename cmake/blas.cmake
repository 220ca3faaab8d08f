# The library holds its own OpenBLAS and LAPACKE, and exports nothing of them. If they were shared libraries, the loader
# would bind their names to whichever BLAS the program has, even to one with 64-bit integers.
add_library(fortran_runtime STATIC codelets/backend/fortran_runtime.c)
set(blas_include_dirs ${OPENBLAS_INCLUDE_DIRS})
set(blas_needs ${OPENBLAS_STATIC_LDFLAGS})
list(FILTER blas_needs EXCLUDE REGEX "^-l(openblas|gfortran)")
set(wrapped blas_memory_alloc blas_memory_free openblas_num_threads_env) # by codelets/backend/openblas.cpp
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)

function(link_own_blas target)
  target_link_libraries(${target} PRIVATE ${LAPACKE_ARCHIVE} ${OPENBLAS_ARCHIVE} fortran_runtime ${blas_needs})
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL ${wrapped})
endfunction()

# The tests and the benchmarks compare Starla with the system's shared libraries.
add_library(system_blas INTERFACE)
target_link_libraries(system_blas INTERFACE ${LAPACKE_LIBRARY} ${OPENBLAS_LINK_LIBRARIES})
