# tests/fuzz/fuzz_NAME.c becomes the libFuzzer program fuzz/NAME. scripts/fuzz builds and runs them.
file(GLOB fuzz_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/fuzz_*.c)
if(WEFT_SANITIZE MATCHES "fuzzer-no-link")
  foreach(source IN LISTS fuzz_sources)
    string(REGEX REPLACE ".*/fuzz_(.+)\\.c" "\\1" name ${source})
    add_executable(fuzz_${name} ${source})
    set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fuzz)
    target_link_libraries(fuzz_${name} PRIVATE weft_test_support)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
else()
  # Compiled in every build, so that they keep up with the code and the linter sees them.
  add_library(fuzz_objects OBJECT ${fuzz_sources})
  target_link_libraries(fuzz_objects PRIVATE weft_test_support)
endif()
