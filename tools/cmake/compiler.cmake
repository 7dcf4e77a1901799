# The language, warnings and instrumentation of every target. Sets `use_lto`.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Without this, a 32-bit build could not open a file of 2 GiB.
add_compile_definitions(_FILE_OFFSET_BITS=64)

if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes
        -Wmissing-prototypes -Wvla)
endif()
if(KTRACE2FXT_WERROR)
    add_compile_options(-Werror)
endif()

if(KTRACE2FXT_ASSERTS OR KTRACE2FXT_SANITIZE OR KTRACE2FXT_FUZZ)
    add_compile_options(-UNDEBUG)
endif()
if(KTRACE2FXT_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
        -fno-omit-frame-pointer -g)
    add_link_options(-fsanitize=address,undefined)
endif()
if(KTRACE2FXT_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link -fprofile-instr-generate -fcoverage-mapping)
    add_link_options(-fsanitize=fuzzer-no-link -fprofile-instr-generate)
endif()

set(use_lto OFF)
if(KTRACE2FXT_LTO AND NOT KTRACE2FXT_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
    include(CheckIPOSupported)
    check_ipo_supported(RESULT use_lto)
endif()
