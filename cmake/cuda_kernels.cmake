# Compiles the files of `cuda_sources`.
set(STARLA_CUDA_GENCODE "" CACHE STRING "nvcc's -gencode options, for a build with CMAKE_CUDA_ARCHITECTURES=OFF")

# The kernels of split products need instructions that older cards lack, and Hopper's exist only under an
# architecture of their own. They are small, so every build compiles them for the cards that can run them.
set(hopper_sources ${PROJECT_SOURCE_DIR}/codelets/split/hopper.cu ${PROJECT_SOURCE_DIR}/codelets/split/narrow.cu)
set(portable_source ${PROJECT_SOURCE_DIR}/codelets/split/portable.cu)
set(portable_code compute_80,sm_80)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  string(APPEND portable_code ,sm_100,sm_120)
endif()
# An accumulator that leaves the registers would make them twenty times slower, so the assembler warns of that.
set_source_files_properties(${hopper_sources} PROPERTIES COMPILE_OPTIONS
                            "-gencode=arch=compute_90a,code=sm_90a;-Xptxas=--warn-on-local-memory-usage")
set_source_files_properties(${portable_source} PROPERTIES COMPILE_OPTIONS -gencode=arch=compute_80,code=[${portable_code}])
add_library(starla_tensor_cores OBJECT ${hopper_sources} ${portable_source})
set_target_properties(starla_tensor_cores PROPERTIES CUDA_ARCHITECTURES OFF)
target_link_libraries(starla_tensor_cores PRIVATE starla_internal)
target_sources(starla PRIVATE $<TARGET_OBJECTS:starla_tensor_cores>)

list(REMOVE_ITEM cuda_sources ${hopper_sources} ${portable_source})
add_cuda_in_units(starla_codelets ${cuda_sources})
separate_arguments(gencode UNIX_COMMAND "${STARLA_CUDA_GENCODE}")
target_compile_options(starla_codelets PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${gencode}>")
foreach(target starla_codelets starla_tensor_cores)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--extended-lambda;--expt-relaxed-constexpr>")
endforeach()
