/* The pieces of the two text formats. */
#pragma once

#include "base/buffer.h"
#include "families.h"

enum { LONGEST_VALUE = 64 };

/* The type follows from the name: NAME_total is a counter, NAME_info an info, any other a gauge. */
void syntax_header(struct buffer *out, const char *name, const char *help, bool openmetrics);

/* A sample's line up to its value. */
void syntax_prefix(struct buffer *out, const char *name, const struct labels *labels);

/* Each writes a value and a newline, at most LONGEST_VALUE bytes, and returns the end. */
char *syntax_integer(char *at, wide value);
char *syntax_nanoseconds(char *at, wide value);
char *syntax_value(char *at, const struct series *series);
