# A project of its own, which uses the installed package.
cmake_minimum_required(VERSION 3.16)
project(convert C)

find_package(ktrace2fxt 1.0 REQUIRED)
add_executable(convert convert.c)
target_link_libraries(convert PRIVATE ktrace2fxt::ktrace2fxt)
