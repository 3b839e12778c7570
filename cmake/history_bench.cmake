# A month of history at 11,664 hosts: its size, and the time of queries.

add_executable(history_month EXCLUDE_FROM_ALL bench/history.c)
target_link_libraries(history_month PRIVATE weft_core)
add_dependencies(benchmarks history_month)
