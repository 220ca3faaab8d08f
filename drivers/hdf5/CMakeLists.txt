add_library(starla_hdf5 MODULE module.cpp)
target_include_directories(starla_hdf5 PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/drivers/api)
target_link_libraries(starla_hdf5 PRIVATE PkgConfig::HDF5)
set_target_properties(starla_hdf5 PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CXX_VISIBILITY_PRESET hidden
                                             INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(starla starla_hdf5)
