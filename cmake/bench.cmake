# The tools behind `make bench`.

add_library(bench_tap MODULE EXCLUDE_FROM_ALL bench/tap.c)
target_link_libraries(bench_tap PRIVATE PkgConfig::CORE_DEPS Threads::Threads ${CMAKE_DL_LIBS})

add_executable(smp_replay EXCLUDE_FROM_ALL bench/smp_replay.c)
target_link_libraries(smp_replay PRIVATE weft_core)

add_dependencies(benchmarks bench_tap smp_replay)

add_executable(path_load EXCLUDE_FROM_ALL bench/path_load.c)
target_link_libraries(path_load PRIVATE weft_core)
add_dependencies(benchmarks path_load)

add_executable(sa_speed EXCLUDE_FROM_ALL bench/sa_speed.c tests/support/scenario.c
               tests/support/audit.c tests/support/audit_loops.c tests/support/log_capture.c)
target_include_directories(sa_speed PRIVATE tests)
target_link_libraries(sa_speed PRIVATE weft_core)
add_dependencies(benchmarks sa_speed)
