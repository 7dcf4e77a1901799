# Each tests/fuzz/fuzz_*.c is a libFuzzer target. tools/fuzz builds and runs them.

file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
foreach(path IN LISTS fuzzers)
    get_filename_component(name ${path} NAME_WE)
    add_executable(${name} ${path} tests/support/fxt_check.c tests/support/own_check.c
        tests/support/kernel_model.c tests/support/repair_oracle.c tests/support/slow_repair.c)
    target_include_directories(${name} PRIVATE tests)
    target_compile_definitions(${name} PRIVATE _POSIX_C_SOURCE=200809L)
    target_link_libraries(${name} PRIVATE internals)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
