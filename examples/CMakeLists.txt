# Builds alone against an installed clshim, and as a part of `make ctest`.
cmake_minimum_required(VERSION 3.20)
project(clshim_examples C)
enable_testing()

if(NOT TARGET clshim::clshim)
  find_package(clshim REQUIRED)
endif()
find_package(Threads REQUIRED)

add_executable(failing_allocations failing_allocations.c)
target_link_libraries(failing_allocations clshim::clshim)
add_test(NAME example_failing_allocations COMMAND failing_allocations)

add_executable(regions regions.c)
target_link_libraries(regions clshim::clshim)
add_library(region_report MODULE region_report.c)
target_link_libraries(region_report clshim::clshim Threads::Threads)
add_test(NAME example_region_report COMMAND regions)
set(some_time "([1-9][0-9]*\\.[0-9]+|0\\.0*[1-9][0-9]*) ms")
set_tests_properties(example_region_report PROPERTIES
  ENVIRONMENT "CLSHIM_SUBSCRIBERS=$<TARGET_FILE:region_report>"
  PASS_REGULAR_EXPRESSION "region large: peak memory 4194304 bytes\n  ramp: 2 launches, ${some_time}\n\
region small: peak memory 4096 bytes\n  ramp: 5 launches")
