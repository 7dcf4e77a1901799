# What `cmake --install` installs, and the packages that CPack makes of it.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS ktrace2fxt)
install(TARGETS libktrace2fxt EXPORT ktrace2fxt INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/ktrace2fxt.h TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ktrace2fxt)
install(EXPORT ktrace2fxt NAMESPACE ktrace2fxt:: FILE ktrace2fxt-config.cmake
    DESTINATION ${package_dir})
write_basic_package_version_file(ktrace2fxt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ktrace2fxt-config-version.cmake DESTINATION ${package_dir})

# The paths are relative, so that the .tar.gz works wherever it is unpacked.
file(RELATIVE_PATH libdir_to_includedir
    ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tools/packaging/ktrace2fxt.pc.in ktrace2fxt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ktrace2fxt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

configure_file(tools/packaging/ktrace2fxt.1.in ktrace2fxt.1 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ktrace2fxt.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(FILES tools/packaging/completions/ktrace2fxt.bash RENAME ktrace2fxt
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES tools/packaging/completions/_ktrace2fxt
    DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES tools/packaging/completions/ktrace2fxt.fish
    DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_VENDOR "The ktrace2fxt authors")
set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_VENDOR}")
set(CPACK_PACKAGE_FILE_NAME
    ktrace2fxt-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION
    "Turns a ktrace buffer from any Zircon kernel into a trace that Perfetto opens.\n\
It also dumps, checks and summarises ktrace and FXT files.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/tools/packaging/debian-layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
