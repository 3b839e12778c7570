# The library that `weft sim run` puts in libibumad's place.

add_library(weft-sim MODULE src/preload/calls.c src/preload/devices.c src/preload/ports.c)
target_include_directories(weft-sim PRIVATE src)
target_link_libraries(weft-sim PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(weft-sim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

# It is loaded into other people's programs, which have no sanitizer.
target_compile_options(weft-sim PRIVATE -fno-sanitize=all)
target_link_options(weft-sim PRIVATE -fno-sanitize=all)

add_dependencies(programs weft-sim)

# `weft` looks beside itself, and then in ../lib/weft.
install(TARGETS weft-sim LIBRARY DESTINATION lib/weft COMPONENT weft)
