# Installs the library, its headers, the command and a CMake package, all of which find each other by relative paths.
# A wheel takes the components `runtime` and `python`.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE bin_to_lib)
set_target_properties(starla_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib} INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(starla PROPERTIES INSTALL_RPATH $ORIGIN/starla INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS starla_cli COMPONENT runtime)
install(TARGETS starla EXPORT Starla LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS starla_lapack starla_scalapack starla_metis EXPORT Starla LIBRARY COMPONENT runtime)
install(TARGETS starla_lapack_engine starla_metis_engine starla_lapack_trial LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
if(HDF5_FOUND)
  install(TARGETS starla_hdf5 LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
endif()
if(STARLA_FORTRAN)
  # Only the compiler that has made a module can read it, so the sources go along for others.
  install(TARGETS starla_fortran EXPORT Starla ARCHIVE COMPONENT development
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/starla/fortran)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/include/fortran DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/starla COMPONENT development)
endif()
install(DIRECTORY drivers/fortran DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/starla COMPONENT development PATTERN CMakeLists.txt EXCLUDE)
install(FILES LICENSE NOTICES.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/starla COMPONENT runtime)

# Installs a StarPU's libraries under the names that the loader asks for.
function(install_starpu folder destination)
  file(GLOB sonames ${folder}/libstarpu*.so.[0-9])
  foreach(soname IN LISTS sonames)
    file(REAL_PATH ${soname} library)
    cmake_path(GET soname FILENAME name)
    install(PROGRAMS ${library} RENAME ${name} DESTINATION ${destination} COMPONENT runtime)
  endforeach()
endfunction()

# A StarPU that build_starpu.sh has made goes along.
if(STARLA_OWN_STARPU)
  install_starpu(${STARPU_LIBDIR} ${CMAKE_INSTALL_LIBDIR}/starla)
  install(FILES ${STARPU_PREFIX}/COPYING.LGPL cmake/build_starpu.sh
          DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/starla/starpu COMPONENT runtime)
endif()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Starla)
write_basic_package_version_file(StarlaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY drivers/api/starla drivers/c/starla ${PROJECT_BINARY_DIR}/include/starla TYPE INCLUDE COMPONENT development)
install(EXPORT Starla NAMESPACE Starla:: FILE StarlaConfig.cmake DESTINATION ${package} COMPONENT development)
install(FILES ${PROJECT_BINARY_DIR}/StarlaConfigVersion.cmake DESTINATION ${package} COMPONENT development)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR} OUTPUT_VARIABLE lib_to_include)
configure_file(cmake/starla.pc.in starla.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/starla.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
