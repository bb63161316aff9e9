#pragma once

#include "base/buffer.h"

/* Appends a file's bytes as a clean editor would have saved them: UTF-8 without a BOM, lines ended
 * by "\n", plain spaces and straight double quotes. Refuses a binary file. */
bool decode_text(const char *bytes, size_t length, struct buffer *text, struct error *err);
