# Each file that matches a pattern below is one ctest test, labelled unit, cli or perfetto.

find_package(cmocka CONFIG REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set_target_properties(generate-ktrace PROPERTIES EXCLUDE_FROM_ALL OFF)
set(test_environment "KTRACE2FXT=$<TARGET_FILE:ktrace2fxt>" PYTHONDONTWRITEBYTECODE=1)

file(GLOB support_sources CONFIGURE_DEPENDS tests/support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC tests ${CMOCKA_INCLUDE_DIR})
target_compile_definitions(test_support PUBLIC
    _POSIX_C_SOURCE=200809L TESTDATA_DIR="${PROJECT_SOURCE_DIR}/testdata")
target_link_libraries(test_support PUBLIC internals ${CMOCKA_LIBRARIES})

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS tests/test_*.c)
foreach(path IN LISTS unit_tests)
    get_filename_component(name ${path} NAME_WE)
    add_executable(${name} ${path})
    target_link_libraries(${name} PRIVATE test_support)
    if(name STREQUAL "test_failures")
        target_link_options(${name} PRIVATE LINKER:--wrap=calloc,--wrap=realloc,--wrap=malloc)
    endif()
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 600)
endforeach()

# The command again, with an allocation that fails on demand.
add_executable(ktrace2fxt-failing ${command_sources} tests/cli/failing/allocations.c)
target_compile_definitions(ktrace2fxt-failing PRIVATE KTRACE2FXT_NO_THREADS)
target_link_libraries(ktrace2fxt-failing PRIVATE internals)
target_link_options(ktrace2fxt-failing PRIVATE
    LINKER:--wrap=calloc,--wrap=realloc,--wrap=malloc,--wrap=aligned_alloc)

file(GLOB command_tests CONFIGURE_DEPENDS tests/cli/*.sh tests/cli/test_*.py)
foreach(path IN LISTS command_tests)
    get_filename_component(name ${path} NAME_WE)
    if(path MATCHES "py$")
        add_test(NAME cli/${name} COMMAND Python3::Interpreter ${path})
    else()
        add_test(NAME cli/${name} COMMAND bash ${path})
    endif()
    set_tests_properties(cli/${name} PROPERTIES
        LABELS cli TIMEOUT 600 ENVIRONMENT "${test_environment}")
endforeach()

file(GLOB perfetto_tests CONFIGURE_DEPENDS tests/perfetto/test_*.py)
foreach(path IN LISTS perfetto_tests)
    get_filename_component(name ${path} NAME_WE)
    add_test(NAME perfetto/${name}
        COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/perfetto/harness.py ${name})
    set_tests_properties(perfetto/${name} PROPERTIES
        LABELS perfetto TIMEOUT 1800 SKIP_RETURN_CODE 77 ENVIRONMENT "${test_environment}")
endforeach()
