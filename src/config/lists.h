/* Quotes and lists. Each item gets the line that it starts on, counted from `line`. */
#pragma once

#include "config/config.h"

bool is_quote(char byte);

/* The length of the quoted text that starts here, with both quotes, or 0. A quote closes only at
 * the end of a word, so an apostrophe does not. */
size_t quoted_length(const char *text);

/* The value with its lines joined by spaces, and without any quotes around it. */
char *value_unwrap(struct arena *arena, const char *text);

/* For names that cannot hold a space. Quotes around one name, or around the list, are ignored. */
bool split_words(struct arena *arena, const char *text, unsigned line, config_list *list,
                 struct error *err);

/* For paths and process names. Quotes keep an item with spaces or commas whole. */
bool split_phrases(struct arena *arena, const char *text, unsigned line, config_list *list,
                   struct error *err);
