pkg_check_modules(TEST_DEPS REQUIRED IMPORTED_TARGET cmocka libibmad)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(weft_test_support STATIC ${support_sources})
target_include_directories(weft_test_support PUBLIC .)
target_link_libraries(weft_test_support PUBLIC weft_core PkgConfig::TEST_DEPS)

# tests/ROOM/test_NAME.c becomes the program and the test ROOM_NAME.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source IN LISTS test_sources)
  string(REGEX REPLACE "(.+)/test_(.+)\\.c" "\\1_\\2" name ${source})
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE weft_test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

file(GLOB extra_lists CONFIGURE_DEPENDS */*.cmake)
foreach(list_file IN LISTS extra_lists)
  include(${list_file})
endforeach()
