cmake_minimum_required(VERSION 3.16)

file(STRINGS include/ktrace2fxt.h version REGEX "^#define KTRACE2FXT_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(ktrace2fxt VERSION ${version} LANGUAGES C
    DESCRIPTION "Convert Zircon kernel traces to the Fuchsia trace format")

find_package(Threads REQUIRED)
find_package(cmocka CONFIG QUIET)
find_package(Python3 3.9 QUIET COMPONENTS Interpreter)

set(can_test OFF)
if(cmocka_FOUND AND Python3_FOUND)
    set(can_test ON)
endif()
option(KTRACE2FXT_TESTS "Build the tests, which need cmocka and Python" ${can_test})
option(KTRACE2FXT_LTO "Optimise at link time, where the compiler can" ON)
option(KTRACE2FXT_WERROR "Treat warnings as errors" OFF)
option(KTRACE2FXT_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(KTRACE2FXT_FUZZ "Build the libFuzzer targets, which need clang" OFF)

include(cmake/compiler.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
set(internal_sources ${sources})
list(FILTER internal_sources EXCLUDE REGEX "/src/cli/[^/]*$")
set(library_sources ${internal_sources})
list(FILTER library_sources EXCLUDE REGEX "/src/inspect/[^/]*$")

# The program is built from the sources, so that it needs no library at run time.
add_executable(ktrace2fxt ${sources})
target_include_directories(ktrace2fxt PRIVATE include src)
target_link_libraries(ktrace2fxt PRIVATE Threads::Threads)
set_target_properties(ktrace2fxt PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${use_lto})

add_library(libktrace2fxt SHARED ${library_sources})
target_include_directories(libktrace2fxt PRIVATE include src)
target_link_options(libktrace2fxt PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/packaging/exports.map)
set_target_properties(libktrace2fxt PROPERTIES
    OUTPUT_NAME ktrace2fxt EXPORT_NAME ktrace2fxt INTERPROCEDURAL_OPTIMIZATION ${use_lto}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

file(GLOB generator_sources CONFIGURE_DEPENDS tools/generator/*.c)
add_executable(generate-ktrace EXCLUDE_FROM_ALL ${generator_sources})
set_target_properties(generate-ktrace PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${use_lto})

# Tests link this. Optimising each of them at link time would take far longer than running it.
add_library(internals STATIC EXCLUDE_FROM_ALL ${internal_sources})
target_include_directories(internals PUBLIC include src)

include(cmake/install.cmake)
if(KTRACE2FXT_TESTS)
    enable_testing()
    include(cmake/tests.cmake)
endif()
if(KTRACE2FXT_FUZZ)
    include(cmake/fuzzers.cmake)
endif()
