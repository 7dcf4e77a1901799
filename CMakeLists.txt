cmake_minimum_required(VERSION 3.16)

file(STRINGS include/ktrace2fxt.h version REGEX "^#define KTRACE2FXT_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(ktrace2fxt VERSION ${version} LANGUAGES C
    DESCRIPTION "Convert Zircon kernel traces to the Fuchsia trace format")

find_package(Threads REQUIRED)
find_package(cmocka CONFIG QUIET)
find_package(Python3 3.9 QUIET COMPONENTS Interpreter)

# The tests use GNU's linker options and commands.
set(can_test OFF)
if(cmocka_FOUND AND Python3_FOUND AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    set(can_test ON)
endif()
option(KTRACE2FXT_TESTS "Build the tests, which need cmocka and Python" ${can_test})
option(KTRACE2FXT_LTO "Optimise at link time, where the compiler can" ON)
option(KTRACE2FXT_WERROR "Treat warnings as errors" OFF)
option(KTRACE2FXT_ASSERTS "Keep the asserts in any kind of build" OFF)
option(KTRACE2FXT_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(KTRACE2FXT_FUZZ "Build the libFuzzer targets, which need clang" OFF)

include(tools/cmake/compiler.cmake)
include(tools/cmake/style.cmake)

file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.c)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(REMOVE_ITEM core_sources ${command_sources})

# Compiled once, for the program, the library and the tests.
add_library(core OBJECT ${core_sources} ${style_source})
target_include_directories(core PUBLIC include src)
set_target_properties(core PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION ${use_lto})
target_compile_options(core PRIVATE -include ${PROJECT_SOURCE_DIR}/tools/packaging/exports.h)

# The program holds the objects itself, so that it needs no library at run time.
add_executable(ktrace2fxt ${command_sources})
target_link_libraries(ktrace2fxt PRIVATE core Threads::Threads)
set_target_properties(ktrace2fxt PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${use_lto})

# Some C libraries lack C11's threads and do not say so.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES Threads::Threads)
check_symbol_exists(thrd_create threads.h HAVE_THRD_CREATE)
if(NOT HAVE_THRD_CREATE)
    target_compile_definitions(ktrace2fxt PRIVATE KTRACE2FXT_NO_THREADS)
endif()

add_library(libktrace2fxt SHARED $<TARGET_OBJECTS:core>)
set_target_properties(libktrace2fxt PROPERTIES
    OUTPUT_NAME ktrace2fxt EXPORT_NAME ktrace2fxt INTERPROCEDURAL_OPTIMIZATION ${use_lto}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

file(GLOB generator_sources CONFIGURE_DEPENDS tools/generator/*.c)
add_executable(generate-ktrace EXCLUDE_FROM_ALL ${generator_sources})
set_target_properties(generate-ktrace PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${use_lto})

# Tests and fuzzers link this. Optimising each at link time would take far longer than running it,
# so gcc's objects hold machine code too. Other compilers' hold only one kind.
add_library(internals STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:core>)
target_include_directories(internals INTERFACE include src)
if(use_lto AND KTRACE2FXT_TESTS AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
    target_compile_options(core PRIVATE -ffat-lto-objects)
    target_link_options(internals INTERFACE -fno-lto)
elseif(use_lto)
    target_link_options(internals INTERFACE ${CMAKE_C_COMPILE_OPTIONS_IPO})
endif()

include(tools/cmake/install.cmake)
if(KTRACE2FXT_TESTS)
    enable_testing()
    include(tools/cmake/tests.cmake)
endif()
if(KTRACE2FXT_FUZZ)
    include(tools/cmake/fuzzers.cmake)
endif()
