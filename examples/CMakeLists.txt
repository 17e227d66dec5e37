# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX [-DSTATIC=ON] [-DKYMO_DISABLE=ON] && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(kymo_examples CXX Fortran)

option(STATIC "Link libkymo.a" OFF)
find_package(kymo 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(sort sort.cpp)
add_executable(poisson poisson.f90)

if(STATIC)
  target_link_libraries(sort PRIVATE kymo::static Threads::Threads)
  target_link_libraries(poisson PRIVATE kymo::fortran_static)
else()
  target_link_libraries(sort PRIVATE kymo::kymo Threads::Threads)
  target_link_libraries(poisson PRIVATE kymo::fortran)
endif()
