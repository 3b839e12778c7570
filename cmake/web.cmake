# Builds the files of src/web/page into `weft`, as the table that web/assets.h declares.

file(GLOB_RECURSE page_files CONFIGURE_DEPENDS src/web/page/*.html src/web/page/*.css src/web/page/*.js
     src/web/page/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})

set(asset_rows "")
foreach(page_file IN LISTS page_files)
  file(RELATIVE_PATH asset_name ${PROJECT_SOURCE_DIR}/src/web/page ${page_file})
  file(READ ${page_file} asset_hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," asset_bytes "${asset_hex}")
  string(APPEND asset_rows "{ \"${asset_name}\", (const unsigned char[]){ ${asset_bytes} 0 } },\n")
endforeach()

file(CONFIGURE OUTPUT web_assets.c
     CONTENT "#include \"web/assets.h\"\nconst struct asset assets[] = {\n${asset_rows}{ 0 } };\n")
target_sources(weft PRIVATE ${CMAKE_BINARY_DIR}/web_assets.c)
