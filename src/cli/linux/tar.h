/* Writes text files into a tar archive, with no owner and no time. Errors show in ferror. */
#pragma once

#include <stdio.h>

/* Adds the text and a newline. */
void tar_add(FILE *archive, const char *path, const char *text);
void tar_finish(FILE *archive);
