find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX /fuzz/parsers)
add_executable(starla-tests ${test_sources})
compile_in_units(starla-tests)
target_link_libraries(starla-tests PRIVATE starla starla_internal system_blas PkgConfig::STARPU GTest::gtest)
add_test(NAME library COMMAND starla-tests --gtest_brief=1)

if(STARLA_CUDA)
  add_library(mock_gpus MODULE support/mock_gpus.c)
  set_target_properties(mock_gpus PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  target_compile_definitions(mock_gpus PRIVATE STARPU_LIBRARY="${STARPU_LIBDIR}/libstarpu-1.4.so")
  target_include_directories(mock_gpus SYSTEM PRIVATE ${STARPU_INCLUDE_DIRS} ${CUDAToolkit_INCLUDE_DIRS})
  add_library(nvtx_log MODULE support/nvtx_log.c)
  set_target_properties(nvtx_log PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  target_include_directories(nvtx_log SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

if(STARLA_OPENCL)
  add_library(mock_opencl MODULE support/mock_opencl.c)
  set_target_properties(mock_opencl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  target_compile_definitions(mock_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
endif()

if(STARLA_FORTRAN)
  add_executable(starla-fortran-test drivers/fortran_test.f90)
  target_compile_options(starla-fortran-test PRIVATE -O0)
  target_link_libraries(starla-fortran-test PRIVATE Starla::fortran)
endif()

add_subdirectory(fuzz)

find_package(Python REQUIRED COMPONENTS Interpreter) # with the packages of requirements.txt
add_test(NAME programs COMMAND Python::Interpreter -m pytest -n 2 -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(programs PROPERTIES ENVIRONMENT "STARLA_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
set_tests_properties(library PROPERTIES ENVIRONMENT "POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl")
set_tests_properties(library programs PROPERTIES TIMEOUT 1500)
