# A static library, so that only Fortran programs need Fortran's runtime.
add_library(starla_fortran STATIC bindings.f90 starla.F90)
add_library(Starla::fortran ALIAS starla_fortran)
target_link_libraries(starla_fortran PUBLIC starla)
set(modules ${PROJECT_BINARY_DIR}/include/fortran)
set_target_properties(starla_fortran PROPERTIES EXPORT_NAME fortran Fortran_MODULE_DIRECTORY ${modules}
                                                ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(starla_fortran PUBLIC $<BUILD_INTERFACE:${modules}>)
# It only passes arguments on, so optimising it would gain nothing.
target_compile_options(starla_fortran PRIVATE $<$<Fortran_COMPILER_ID:GNU>:-std=f2018 -Wall -O0>)
