# A project of its own, which uses an installed libcairn.
cmake_minimum_required(VERSION 3.20)
project(cairn_examples LANGUAGES C)

find_package(cairn 0.1 REQUIRED)

foreach(example hottest spans own_stacks)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE cairn::cairn)
endforeach()

add_executable(hottest_static hottest.c)
target_link_libraries(hottest_static PRIVATE cairn::static)
