cmake_minimum_required(VERSION 3.25)
project(Starla VERSION 0.1.0 LANGUAGES C CXX)

option(STARLA_WITH_CUDA "Use CUDA if it is found and StarPU has it" ON)
option(STARLA_WITH_MPI "Use MPI if it is found and StarPU has it" ON)
option(STARLA_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
include(cmake/dependencies.cmake)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-Wno-psabi;-fopenmp-simd;-fno-trapping-math;-fno-math-errno>")

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS codelets/*.cpp tasks/*.cpp graphs/*.cpp drivers/api/*.cpp
     drivers/io/*.cpp)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS codelets/*.cu codelets/*_gpu.cpp)
list(REMOVE_ITEM library_sources ${cuda_sources})

add_library(starla STATIC ${library_sources})
add_library(Starla::starla ALIAS starla)
target_include_directories(starla PUBLIC drivers/api)
target_compile_features(starla PUBLIC cxx_std_20)
target_link_libraries(starla PRIVATE starla_internal PkgConfig::STARPU PkgConfig::HWLOC ZLIB::ZLIB
                      nlohmann_json::nlohmann_json)

# What the project's own programs need to see behind the public headers.
add_library(starla_internal INTERFACE)
target_include_directories(starla_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(starla_internal SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR})
target_compile_definitions(starla_internal INTERFACE STARLA_VERSION="${PROJECT_VERSION}")
target_link_libraries(starla_internal INTERFACE fmt::fmt PkgConfig::OPENBLAS ${LAPACKE_LIBRARY} Threads::Threads)

if(STARLA_CUDA)
  target_sources(starla PRIVATE ${cuda_sources})
  target_compile_options(starla PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--extended-lambda;--expt-relaxed-constexpr>")
  target_compile_definitions(starla_internal INTERFACE STARLA_CUDA)
  target_link_libraries(starla_internal INTERFACE CUDA::cudart CUDA::cublas CUDA::cusolver)
endif()
if(STARLA_MPI)
  target_compile_definitions(starla_internal INTERFACE STARLA_MPI)
  target_link_libraries(starla PRIVATE PkgConfig::STARPU_MPI MPI::MPI_CXX)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS drivers/cli/*.cpp)
add_executable(starla_cli ${cli_sources})
set_target_properties(starla_cli PROPERTIES OUTPUT_NAME starla)
target_link_libraries(starla_cli PRIVATE starla starla_internal CLI11::CLI11 nlohmann_json::nlohmann_json)

foreach(example gaussian_process low_rank_weights)
  string(REPLACE _ - program starla-${example})
  add_executable(${program} drivers/examples/${example}.cpp)
  target_link_libraries(${program} PRIVATE Starla::starla)
endforeach()

add_subdirectory(drivers/bench)
if(STARLA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
