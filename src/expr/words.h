/* The words of a formula: names, keywords, numbers and literals. Each call looks at the word that
 * starts at `text`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Such as "#SMT_on". The list ends with NULL. */
extern const char *const word_literals[];

/* The length of a name or keyword, up to the first unescaped hyphen. */
size_t word_length(const char *text);
bool word_is(const char *text, const char *keyword);
bool word_is_number(const char *text);
bool word_is_call(const char *text);

/* The entry of word_literals that starts here, or NULL. */
const char *word_literal(const char *text);
