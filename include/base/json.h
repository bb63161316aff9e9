#pragma once

#include <jansson.h>

/* A JSON string from any bytes, which jansson alone would refuse. NULL becomes "". */
json_t *json_text(const char *text);

/* Prints a document on stdout and releases it. */
void json_print(json_t *document);
