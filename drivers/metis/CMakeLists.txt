# A program loads only the first, so it pays for Starla's libraries only if a call is taken.
add_library(starla_metis SHARED symbols.c own_metis.c)
target_link_libraries(starla_metis PRIVATE ${CMAKE_DL_LIBS})
add_library(Starla::metis ALIAS starla_metis)

add_library(starla_metis_engine MODULE engine.cpp)
target_link_libraries(starla_metis_engine PRIVATE starla)
add_dependencies(starla_metis starla_metis_engine)
add_dependencies(starla_cli starla_metis)

foreach(target starla_metis starla_metis_engine)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} C_VISIBILITY_PRESET hidden
                                             CXX_VISIBILITY_PRESET hidden)
endforeach()
set_target_properties(starla_metis PROPERTIES EXPORT_NAME metis)
set_target_properties(starla_metis_engine PROPERTIES INSTALL_RPATH $ORIGIN)
