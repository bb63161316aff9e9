/* `list`, `describe` and `doctor` each make one JSON document, and print either that or a text
 * made from it. These calls are for the text. */
#pragma once

#include "base/array.h"
#include "base/json.h"

/* A string member, on one line and safe for a terminal; "" if there is none. */
const char *printable_member(struct arena *arena, const json_t *object, const char *key);

/* The same for an array of strings: one by one, or joined by commas. */
string_list printable_items(struct arena *arena, const json_t *object, const char *key);
const char *printable_list(struct arena *arena, const json_t *object, const char *key);

/* Prints the text and a newline. On a terminal it is wrapped, with later lines starting at
 * `column`, where the cursor is taken to be. */
void print_paragraph(const char *text, int column);
