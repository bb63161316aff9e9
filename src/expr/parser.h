/* The state of one compilation, shared by the grammar, the words and the names. */
#pragma once

#include "base/map.h"
#include "steps.h"

/* The text of one formula, and the formula that named it. */
struct formula {
    const char *name, *text;
    const char *at;
    struct formula *outer;
};

struct parser {
    struct arena arena;
    const struct expr_scope *scope;
    struct formula *formula;
    size_t depth;
    size_t name_offset; /* of the latest name in the outermost text */

    struct expr draft;
    struct map formulas, inputs; /* from a name to its step_id */

    bool failed;
    const char *failed_in; /* the name of the formula at fault */
    size_t failed_at;
    struct error *err;
};

/* Keeps the first failure. From then on the text seems to be at its end, so every rule returns. */
step_id parser_fail(struct parser *parser, const char *at, const char *format, ...) PRINTF_LIKE(3);

/* The text from the next byte that is not white space. */
const char *parser_peek(struct parser *parser);

step_id parser_emit(struct parser *parser, struct expr_step step);
step_id parser_constant(struct parser *parser, double value);

/* Compiles a whole text within the formula that is being read. */
step_id parse_formula(struct parser *parser, const char *name, const char *text);

/* The length of the name or keyword that starts here, up to the first unescaped hyphen. */
size_t word_length(const char *text);
bool word_is(const char *text, const char *keyword);
bool word_is_number(const char *text);
bool word_is_call(const char *text);

step_id parse_number(struct parser *parser);
step_id parse_literal(struct parser *parser);
step_id parse_name(struct parser *parser);

/* What stands between the brackets of the functions that take a name. */
step_id parse_source_count(struct parser *parser);
step_id parse_has_event(struct parser *parser);
step_id parse_cpuid(struct parser *parser);
