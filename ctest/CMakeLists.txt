# C and C++ programs that check their results on PoCL through clshim. `make ctest` runs them.
cmake_minimum_required(VERSION 3.20)
project(clshim_tests C CXX)
enable_testing()

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-g -Wall -Wextra -Werror)

find_program(CLSHIM clshim REQUIRED HINTS ../target/release ../target/debug DOC "The CLI to test")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${CLSHIM}")
execute_process(COMMAND "${CLSHIM}" install --prefix "${CMAKE_BINARY_DIR}/prefix" COMMAND_ERROR_IS_FATAL ANY)
find_package(clshim REQUIRED PATHS "${CMAKE_BINARY_DIR}/prefix" NO_DEFAULT_PATH)
find_library(SYSTEM_LOADER OpenCL REQUIRED)

# Passes if clshim reports that it loaded PoCL, and the application then reports correct results.
function(add_check name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "CLSHIM_TRACE=basic;CLSHIM_DEVICES=pocl:*"
    PASS_REGULAR_EXPRESSION "libpocl.*results are right")
endfunction()

foreach(source saxpy.c images.c events.cpp)
  get_filename_component(program ${source} NAME_WE)
  foreach(declarations khronos own)
    set(name ${program}_${declarations})
    add_library(${name} OBJECT ${source})
    target_include_directories(${name} PRIVATE "${clshim_INCLUDE_DIR}")
    target_compile_options(${name} PRIVATE -pedantic)
    if(declarations STREQUAL own)
      target_compile_definitions(${name} PRIVATE CLSHIM_OWN_DECLARATIONS)
    endif()

    add_executable(${name}_linked)
    target_link_libraries(${name}_linked ${name} clshim::clshim)
    add_check(${name}_linked ${name}_linked)

    add_executable(${name}_system)
    target_link_libraries(${name}_system ${name} "${SYSTEM_LOADER}")
    add_check(${name}_preloaded
      env "LD_PRELOAD=${clshim_LIBRARY_DIR}/libOpenCL.so.1" $<TARGET_FILE:${name}_system>)
    add_check(${name}_run "${CLSHIM}" run -- $<TARGET_FILE:${name}_system>)
  endforeach()
endforeach()

find_package(Threads REQUIRED)
add_executable(cancelled cancelled.c)
target_link_libraries(cancelled clshim::clshim Threads::Threads)
add_check(cancelled_plain cancelled)
add_check(cancelled_traced env CLSHIM_TRACE=all $<TARGET_FILE:cancelled>)
add_check(cancelled_recorded env CLSHIM_RECORD=recording $<TARGET_FILE:cancelled>)

add_subdirectory(../examples examples)
