/* `list`, `describe` and `doctor` each make one JSON document, and print either it or a text that
 * is drawn from it. */
#pragma once

#include "base/json.h"
#include "command.h"
#include "events/resolver.h"

/* The configuration, the machine and its event names. */
struct survey {
    struct setup setup;
    struct resolver *resolver;
    struct arena arena;
};

/* Prints any notes. The survey must be ended whatever the status. */
enum status survey_begin(struct survey *survey, const struct invocation *invocation);
void survey_end(struct survey *survey);

/* A string member, on one line and safe for a terminal; "" if there is none. */
const char *report_text(struct arena *arena, const json_t *object, const char *key);

/* The same for an array of strings: one by one, or joined by commas. */
string_list report_texts(struct arena *arena, const json_t *object, const char *key);
const char *report_joined(struct arena *arena, const json_t *object, const char *key);

/* Appends to an array of strings unless the text is there already. */
void report_add_once(json_t *array, const char *text);

/* Prints the text and a newline. On a terminal it is wrapped, with later lines starting at
 * `column`, where the cursor is taken to be. */
void report_paragraph(const char *text, int column);
