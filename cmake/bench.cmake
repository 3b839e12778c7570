# The tools behind `make bench`.

add_library(bench_tap MODULE EXCLUDE_FROM_ALL bench/tap.c)
target_link_libraries(bench_tap PRIVATE PkgConfig::CORE_DEPS PkgConfig::PORT_DEPS
                      Threads::Threads ${CMAKE_DL_LIBS})

add_executable(smp_replay EXCLUDE_FROM_ALL bench/smp_replay.c)
target_link_libraries(smp_replay PRIVATE weft_core)

add_dependencies(benchmarks bench_tap smp_replay)

add_executable(path_load EXCLUDE_FROM_ALL bench/path_load.c)
target_link_libraries(path_load PRIVATE weft_core)
add_dependencies(benchmarks path_load)

# These run a real core on the built-in simulator.
foreach(name sa_speed qos_speed scale guests)
  add_executable(${name} EXCLUDE_FROM_ALL bench/${name}.c bench/sa_load.c tests/support/scenario.c
                 tests/support/audit.c tests/support/audit_loops.c tests/support/log_capture.c)
  target_include_directories(${name} PRIVATE tests)
  target_link_libraries(${name} PRIVATE weft_core)
  add_dependencies(benchmarks ${name})
endforeach()

add_executable(routing_speed EXCLUDE_FROM_ALL bench/routing_speed.c tests/support/damage.c)
target_include_directories(routing_speed PRIVATE tests)
target_link_libraries(routing_speed PRIVATE weft_core)
add_dependencies(benchmarks routing_speed)

# A month of history at 11,664 hosts: its size, and the time of queries.

add_executable(history_month EXCLUDE_FROM_ALL bench/history.c)
target_link_libraries(history_month PRIVATE weft_core)
add_dependencies(benchmarks history_month)
