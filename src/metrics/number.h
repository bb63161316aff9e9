/* A sample's value as text. printf would take most of a scrape's time, and lose large totals'
 * digits.
 */
#pragma once

#include "series/frame.h"

enum { LONGEST_NUMBER = 64 };

/* Writes the value and a newline, at most LONGEST_NUMBER bytes, and returns the end. */
char *number_write(char *at, const struct sample *sample);
