# find_package(kymo) gives these targets:
#
#   kymo::kymo            kymo.h, kymo.hpp and libkymo.so
#   kymo::static          the same with libkymo.a
#   kymo::fortran         the module `kymo` and libkymo.so, if Fortran is enabled
#   kymo::fortran_static  the same with libkymo.a
#
# If the variable KYMO_DISABLE is true, they compile every call away and link no library of kymo's.

# The real path, since this may be found through a link such as /lib -> /usr/lib.
get_filename_component(kymo_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(kymo_PREFIX "${kymo_PREFIX}/../../.." ABSOLUTE)

function(_kymo_add_library target kind)
  if(TARGET ${target})
    return()
  elseif(KYMO_DISABLE)
    add_library(${target} INTERFACE IMPORTED)
    set_target_properties(${target} PROPERTIES INTERFACE_COMPILE_DEFINITIONS KYMO_DISABLE)
  else()
    add_library(${target} ${kind} IMPORTED)
    set_target_properties(${target} PROPERTIES ${ARGN})
  endif()
  set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${kymo_PREFIX}/include")
endfunction()

# Compilers can't read each other's .mod files, so the module is built in the user's project.
function(_kymo_add_module name library)
  if(NOT TARGET kymo_${name})
    set(directory "${CMAKE_CURRENT_BINARY_DIR}/kymo_${name}")
    add_library(kymo_${name} STATIC EXCLUDE_FROM_ALL "${kymo_PREFIX}/include/kymo.F90")
    set_target_properties(kymo_${name} PROPERTIES
      Fortran_FORMAT FREE Fortran_MODULE_DIRECTORY "${directory}" POSITION_INDEPENDENT_CODE ON)
    target_include_directories(kymo_${name} INTERFACE "${directory}")
    target_link_libraries(kymo_${name} PUBLIC ${library})
  endif()
  # Not an alias, so that a library which links it can be exported.
  if(NOT TARGET kymo::${name})
    add_library(kymo::${name} INTERFACE IMPORTED)
    set_target_properties(kymo::${name} PROPERTIES INTERFACE_LINK_LIBRARIES kymo_${name})
  endif()
endfunction()

_kymo_add_library(kymo::kymo SHARED IMPORTED_LOCATION "${kymo_PREFIX}/lib/libkymo.so.0" IMPORTED_SONAME libkymo.so.0)
_kymo_add_library(kymo::static STATIC
  IMPORTED_LOCATION "${kymo_PREFIX}/lib/libkymo.a" INTERFACE_LINK_LIBRARIES "-lpthread -ldl -lm")

if(CMAKE_Fortran_COMPILER_LOADED)
  _kymo_add_module(fortran kymo::kymo)
  _kymo_add_module(fortran_static kymo::static)
endif()
