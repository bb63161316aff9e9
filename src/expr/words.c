/* Where a word ends, and the words that are constants: numbers and literals. */
#include "parser.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const literals[] = {
    "#SMT_on",    "#SYSTEM_TSC_FREQ", "#core_wide",    "#num_cpus", "#num_cpus_online",
    "#num_cores", "#num_dies",        "#num_packages", "#slots",    "#has_pmem",
};

/* The length of "@terms@", which may hold anything but spaces and brackets; or 0. */
static size_t terms_length(const char *text)
{
    size_t length = 1 + strcspn(text + 1, "@() \t\r\n");
    return text[length] == '@' ? length + 1 : 0;
}

size_t word_length(const char *text)
{
    const char *at = text;
    for (;;) {
        if (isalnum((unsigned char)*at) || (*at && strchr("_.:?", *at)))
            at++;
        else if (*at == '\\' && at[1] && strchr("-,=", at[1]))
            at += 2;
        else if (*at == '@' && at > text && terms_length(at))
            at += terms_length(at);
        else
            return (size_t)(at - text);
    }
}

bool word_is(const char *text, const char *keyword)
{
    size_t length = strlen(keyword);
    return strncasecmp(text, keyword, length) == 0 && word_length(text) == length;
}

bool word_is_call(const char *text)
{
    const char *after = text + word_length(text);
    return after[strspn(after, " \t\r\n")] == '(';
}

/* Only a tracepoint, such as 9p:9p_client_req, may start with a digit. */
bool word_is_number(const char *text)
{
    return isdigit((unsigned char)text[*text == '.']) && !memchr(text, ':', word_length(text));
}

step_id parse_number(struct parser *parser)
{
    const char *at = parser_peek(parser);
    char *end;
    double value = strtod(at, &end);
    size_t rest = word_length(end);
    if (rest || !isfinite(value)) {
        const char *word = arena_strndup(&parser->arena, at, (size_t)(end - at) + rest);
        return parser_fail(parser, at, "\"%.60s\" is %s", text_printable(&parser->arena, word),
                           rest ? "not a number" : "too large");
    }
    parser->formula->at = end;
    return parser_constant(parser, value);
}

static const char *literal_at(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(literals); i++)
        if (*text == '#' && word_is(text + 1, literals[i] + 1))
            return literals[i];
    return NULL;
}

bool expr_starts_with_literal(const char *text)
{
    return literal_at(text) != NULL;
}

static step_id fail_unknown_literal(struct parser *parser, const char *at)
{
    const char *word = arena_strndup(&parser->arena, at, 1 + word_length(at + 1));
    struct suggestion suggestion = {.typed = text_printable(&parser->arena, word)};
    for (size_t i = 0; i < COUNT_OF(literals); i++)
        suggestion_offer(&suggestion, literals[i]);
    return parser_fail(parser, at, "unknown literal \"%.60s\"%s", suggestion.typed,
                       suggestion.text);
}

step_id parse_literal(struct parser *parser)
{
    const char *at = parser_peek(parser), *literal = literal_at(at);
    if (!literal)
        return fail_unknown_literal(parser, at);
    parser->formula->at += strlen(literal);
    const char *name = text_lower(&parser->arena, literal + 1);
    double value = parser->scope->literal(parser->scope->context, name);
    if (!isfinite(value))
        return parser_emit(parser, (struct expr_step){STEP_UNTOLD, .literal = literal + 1});
    return parser_emit(parser, (struct expr_step){STEP_CONSTANT, text_starts_with(name, "num_"),
                                                  .constant = value});
}
