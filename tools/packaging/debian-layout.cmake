# Run by CPack on the staged files. Debian looks for some of them in its own way.

if(CPACK_GENERATOR STREQUAL "DEB")
    set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
    file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
    file(RENAME ${share}/doc/ktrace2fxt/LICENSE ${share}/doc/ktrace2fxt/copyright)
    execute_process(COMMAND gzip -9n ${share}/man/man1/ktrace2fxt.1 COMMAND_ERROR_IS_FATAL ANY)
endif()
