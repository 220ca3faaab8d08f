# It finds the program's BLACS when it is first called, so it links neither that nor MPI.
add_library(starla_scalapack SHARED call.c grid.c routines.c symbols.c)
target_link_libraries(starla_scalapack PRIVATE starla_in_front)
add_library(Starla::scalapack ALIAS starla_scalapack)
add_dependencies(starla_scalapack starla_lapack_engine starla_lapack_trial)
add_dependencies(starla_cli starla_scalapack)
set_target_properties(starla_scalapack PROPERTIES EXPORT_NAME scalapack LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                                  C_VISIBILITY_PRESET hidden)
