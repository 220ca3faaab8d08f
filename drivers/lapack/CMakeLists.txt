# What every library needs that stands in front of a program's own.
add_library(starla_in_front OBJECT loading.c settings.c)
target_include_directories(starla_in_front PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(starla_in_front PUBLIC ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(starla_in_front PROPERTIES C_VISIBILITY_PRESET hidden)

# Adds libstarla_NAME.so. A program loads only that, so it pays for Starla's other libraries only if a call is taken.
function(add_library_in_front name)
  add_library(starla_${name} SHARED ${ARGN})
  add_library(Starla::${name} ALIAS starla_${name})
  target_link_libraries(starla_${name} PRIVATE starla_in_front)
  set_target_properties(starla_${name} PROPERTIES EXPORT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                                  C_VISIBILITY_PRESET hidden)
  add_dependencies(starla_cli starla_${name})
endfunction()

# Adds the module that libstarla_NAME.so loads when it takes a call.
function(add_engine name)
  add_library(starla_${name}_engine MODULE ${ARGN})
  target_include_directories(starla_${name}_engine PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(starla_${name}_engine PRIVATE starla)
  set_target_properties(starla_${name}_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                                         CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)
  add_dependencies(starla_${name} starla_${name}_engine)
endfunction()

add_library_in_front(lapack libraries.c symbols.c)
file(GLOB engine_sources CONFIGURE_DEPENDS *.cpp)
add_engine(lapack ${engine_sources})
compile_in_units(starla_lapack_engine)
add_trial_load(starla_lapack_trial)
add_dependencies(starla_lapack starla_lapack_trial)
set_target_properties(starla_lapack_trial PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH $ORIGIN)
