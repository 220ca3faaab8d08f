find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(starla-tests ${test_sources})
target_link_libraries(starla-tests PRIVATE starla starla_internal GTest::gtest)
target_compile_options(starla-tests PRIVATE -O1 -fcx-limited-range) # for build time, and for the reference products
add_test(NAME library COMMAND starla-tests --gtest_brief=1)

function(has_test_modules result candidate)
  execute_process(COMMAND ${candidate} -c "import pytest, scipy" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(STARLA_TEST_PYTHON python3 VALIDATOR has_test_modules REQUIRED DOC "A Python with pytest and SciPy")
add_test(NAME programs COMMAND ${STARLA_TEST_PYTHON} -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(programs PROPERTIES ENVIRONMENT "STARLA_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
set_tests_properties(library programs PROPERTIES TIMEOUT 1200)
