# Writes each status.* file of this folder as a C array, such as page_status_css, into page_source.
set(page_source ${PROJECT_BINARY_DIR}/generated/page_files.c)
file(GLOB page_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/status.*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})

set(page_arrays "")
foreach(page_file ${page_files})
  get_filename_component(page_name ${page_file} NAME)
  string(MAKE_C_IDENTIFIER "page_${page_name}" page_name)
  file(READ ${page_file} page_bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," page_bytes "${page_bytes}")
  string(APPEND page_arrays "const unsigned char ${page_name}[] = {${page_bytes}0};\n")
endforeach()
file(CONFIGURE OUTPUT ${page_source} CONTENT "${page_arrays}")
