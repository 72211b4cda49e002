# A downstream project, which uses only an installed prefix.
cmake_minimum_required(VERSION 3.16)
project(consumer C)
add_compile_options(-Wall -Werror)

if(AS_OPENCL)
  find_package(OpenCL REQUIRED)
  add_executable(standard standard.c)
  target_link_libraries(standard OpenCL::OpenCL)
  return()
endif()

find_package(clshim 0.1 REQUIRED)
add_executable(linked main.c devices.c)
target_link_libraries(linked clshim::clshim)

if(STATIC)
  add_executable(static_program main.c devices.c)
  target_link_libraries(static_program clshim::static)

  add_library(plugin SHARED devices.c)
  target_link_libraries(plugin PRIVATE clshim::static)
  add_executable(static_plugin main.c)
  target_link_libraries(static_plugin plugin)
endif()
