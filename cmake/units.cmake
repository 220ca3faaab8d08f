# Compiles the C++ files of each folder as one unit. They share most of their templates, so this shortens a clean build,
# and clang-tidy by far.
option(STARLA_UNITS "Compile a folder at a time" ON)

function(compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER ${folder} unit)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${STARLA_UNITS} UNITY_BUILD_MODE GROUP
                                             UNITY_BUILD_CODE_AFTER_INCLUDE "#undef INSTANTIATE")
endfunction()
