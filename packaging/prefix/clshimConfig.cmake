# find_package(clshim) gives clshim::clshim, and clshim::static where `make install` put the archive.
# This file may be found through a symbolic link, such as /lib on a merged /usr.
get_filename_component(_clshim_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT EXISTS "${_clshim_prefix}/include/clshim.h" OR NOT EXISTS "${_clshim_prefix}/lib/clshim")
  get_filename_component(_clshim_prefix "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
  get_filename_component(_clshim_prefix "${_clshim_prefix}/../../../.." ABSOLUTE)
endif()
set(clshim_INCLUDE_DIR "${_clshim_prefix}/include")
set(clshim_LIBRARY_DIR "${_clshim_prefix}/lib/clshim")
unset(_clshim_prefix)

if(NOT TARGET clshim::clshim)
  add_library(clshim::clshim SHARED IMPORTED)
  set_target_properties(clshim::clshim PROPERTIES
    IMPORTED_LOCATION "${clshim_LIBRARY_DIR}/libOpenCL.so.1"
    IMPORTED_SONAME libOpenCL.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${clshim_INCLUDE_DIR}")
endif()

if(NOT TARGET clshim::static AND EXISTS "${clshim_LIBRARY_DIR}/libclshim.a")
  add_library(clshim::static STATIC IMPORTED)
  set_target_properties(clshim::static PROPERTIES
    IMPORTED_LOCATION "${clshim_LIBRARY_DIR}/libclshim.a"
    INTERFACE_INCLUDE_DIRECTORIES "${clshim_INCLUDE_DIR}"
    INTERFACE_LINK_LIBRARIES "-pthread;${CMAKE_DL_LIBS};m"
    # A shared object keeps its OpenCL functions to itself, and stays loaded as libOpenCL.so.1 does.
    INTERFACE_LINK_OPTIONS "LINKER:--exclude-libs,libclshim.a;LINKER:-z,nodelete")
endif()
