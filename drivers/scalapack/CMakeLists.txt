# It finds the program's BLACS when it is first called, so it links neither that nor MPI.
add_library_in_front(scalapack call.c grid.c routines.c symbols.c ../lapack/libraries.c)
add_dependencies(starla_scalapack starla_lapack_engine starla_lapack_trial)
