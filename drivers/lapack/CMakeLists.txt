# What every library needs that stands in front of a program's own.
add_library(starla_in_front OBJECT libraries.c settings.c)
target_include_directories(starla_in_front PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(starla_in_front PUBLIC ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(starla_in_front PROPERTIES C_VISIBILITY_PRESET hidden)

# A program loads only this, so it pays for Starla's libraries only if a call is taken.
add_library(starla_lapack SHARED symbols.c)
target_link_libraries(starla_lapack PRIVATE starla_in_front)
add_library(Starla::lapack ALIAS starla_lapack)

file(GLOB engine_sources CONFIGURE_DEPENDS *.cpp)
add_library(starla_lapack_engine MODULE ${engine_sources})
compile_in_units(starla_lapack_engine)
target_link_libraries(starla_lapack_engine PRIVATE starla)
add_trial_load(starla_lapack_trial)
add_dependencies(starla_lapack starla_lapack_engine starla_lapack_trial)
add_dependencies(starla_cli starla_lapack)

foreach(target starla_lapack starla_lapack_engine)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} C_VISIBILITY_PRESET hidden
                                             CXX_VISIBILITY_PRESET hidden)
endforeach()
set_target_properties(starla_lapack PROPERTIES EXPORT_NAME lapack)
set_target_properties(starla_lapack_trial PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_target_properties(starla_lapack_engine starla_lapack_trial PROPERTIES INSTALL_RPATH $ORIGIN)
