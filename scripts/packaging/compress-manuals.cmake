# Run by CPack on the staged files: Debian keeps manual pages compressed.
file(GLOB pages "${CPACK_TEMPORARY_DIRECTORY}/usr/share/man/man*/*.[1-9]")
execute_process(COMMAND gzip -9n ${pages})
