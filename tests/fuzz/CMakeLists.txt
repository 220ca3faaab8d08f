# Clang compiles the parsers again, with libFuzzer and the sanitizers. They take the place of the library's own.
find_program(STARLA_CLANG clang++)
if(STARLA_CLANG)
  execute_process(COMMAND ${STARLA_CLANG} -print-runtime-dir OUTPUT_VARIABLE clang_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(GLOB libfuzzer ${clang_runtime}/libclang_rt.fuzzer*)
endif()
if(NOT libfuzzer)
  return()
endif()

set(parsers tests/fuzz/parsers drivers/cli/expression)
foreach(name binary_array cells generator labels lines matrix_market metis npy numbers safetensors separator source table)
  list(APPEND parsers drivers/io/${name})
endforeach()
foreach(name critical_path page paje summary tables timeline)
  list(APPEND parsers traces/report/${name})
endforeach()
list(TRANSFORM parsers REPLACE ".+" "#include \"\\0.cpp\"\n")
string(CONCAT unit ${parsers})
file(CONFIGURE OUTPUT unit.cpp CONTENT "@unit@" @ONLY)

set(fuzzer ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/starla-fuzz)
set(folders ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/drivers/api ${PROJECT_BINARY_DIR}/include ${PROJECT_BINARY_DIR}/assets ${OPENBLAS_INCLUDE_DIRS}
            ${RANDOM123_INCLUDE_DIR})
list(TRANSFORM folders PREPEND -I)
set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_custom_command(
  OUTPUT unit.o DEPFILE unit.d DEPENDS unit.cpp
  COMMAND ${STARLA_CLANG} -std=c++20 -w -gline-tables-only ${sanitize} -D_GLIBCXX_ASSERTIONS ${folders} -MD -c unit.cpp)
add_custom_command(
  OUTPUT ${fuzzer} DEPENDS unit.o starla
  COMMAND ${STARLA_CLANG} ${sanitize} unit.o $<TARGET_FILE:starla> $<TARGET_FILE:fmt::fmt> -lz
          -Wl,-rpath,$<TARGET_FILE_DIR:starla> -o ${fuzzer})
add_custom_target(starla_fuzz ALL DEPENDS ${fuzzer})
