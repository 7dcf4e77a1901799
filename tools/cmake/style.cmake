# Embeds the pages' style sheet as an array, since ISO C limits the length of a string.
set(style_sheet ${PROJECT_SOURCE_DIR}/src/analysis/page/page.css)
set(style_source ${PROJECT_BINARY_DIR}/page_style.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${style_sheet})

file(READ ${style_sheet} style_bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1,\n" style_bytes "${style_bytes}")
file(GENERATE OUTPUT ${style_source} CONTENT
    "#include \"analysis/page/page.h\"\nconst unsigned char page_style[] = {\n${style_bytes}0};\n")
