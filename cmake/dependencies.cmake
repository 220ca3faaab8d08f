# Finds the dependencies, and sets STARLA_CUDA and STARLA_MPI.
include(CheckLanguage)
include(CheckSymbolExists)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_path(KISSFFT_INCLUDE_DIR kissfft/kissfft.hh REQUIRED)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
find_path(SUPERLU_INCLUDE_DIR slu_ddefs.h PATH_SUFFIXES superlu SuperLU REQUIRED)
find_library(SUPERLU_LIBRARY superlu REQUIRED)
# Some builds of OpenBLAS contain LAPACKE.
find_library(LAPACKE_LIBRARY NAMES lapacke openblas HINTS ${OPENBLAS_LIBRARY_DIRS} REQUIRED)

set(starpu_wanted starpu-1.4>=1.4.6) # the first whose traces have our colours
pkg_check_modules(STARPU QUIET ${starpu_wanted})
if(NOT STARPU_FOUND)
  pkg_check_modules(FXT REQUIRED fxt)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/cmake/choose_starpu.sh ${PROJECT_SOURCE_DIR}/.deps
                  OUTPUT_VARIABLE starpu_folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(ENV{PKG_CONFIG_PATH} "${starpu_folder}:$ENV{PKG_CONFIG_PATH}")
endif()
pkg_check_modules(STARPU REQUIRED IMPORTED_TARGET ${starpu_wanted})

if(EXISTS ${STARPU_PREFIX}/complete)
  set(STARLA_OWN_STARPU ON) # made by build_starpu.sh, with its patches
endif()

set(CMAKE_REQUIRED_INCLUDES ${STARPU_INCLUDE_DIRS})
check_symbol_exists(STARPU_USE_CUDA starpu_config.h STARPU_HAS_CUDA)
unset(CMAKE_REQUIRED_INCLUDES)

set(STARLA_CUDA OFF)
if(STARLA_WITH_CUDA AND STARPU_HAS_CUDA)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90) # other cards compile the PTX on first use
    endif()
    set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
    enable_language(CUDA)
    find_package(CUDAToolkit 12 REQUIRED)
    set(STARLA_CUDA ON)
  endif()
endif()

set(STARLA_MPI OFF)
if(STARLA_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
  pkg_check_modules(STARPU_MPI IMPORTED_TARGET starpumpi-1.4)
  if(MPI_FOUND AND STARPU_MPI_FOUND)
    set(STARLA_MPI ON)
  endif()
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # With relative paths, other checkouts and pip's builds share the cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

message(STATUS "Starla: CUDA ${STARLA_CUDA}, MPI ${STARLA_MPI}, StarPU ${STARPU_VERSION} in ${STARPU_PREFIX}")
