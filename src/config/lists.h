/* Quotes and lists. Each item gets the line that it starts on, counted from `line`. */
#pragma once

#include "config/config.h"

bool is_quote(char byte);

/* The length of the quoted text that starts here, with both quotes, or 0. A quote closes only at
 * the end of a word, so an apostrophe does not. */
size_t quoted_length(const char *text);

/* A value as one line, without the quotes around it. */
char *value_unwrap(struct arena *arena, const char *text);

/* Names that hold no space, so quotes around one or all of them mean nothing. */
bool split_words(struct arena *arena, const char *text, unsigned line, config_list *list,
                 struct error *err);

/* Paths and process names, where quotes keep an item whole. */
bool split_phrases(struct arena *arena, const char *text, unsigned line, config_list *list,
                   struct error *err);
