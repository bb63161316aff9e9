#include "parser.h"

#include <ctype.h>

step_id parser_fail(struct parser *parser, const char *at, const char *format, ...)
{
    if (parser->failed)
        return 0;
    va_list arguments;
    va_start(arguments, format);
    error_set(parser->err, CAUSE_INVALID, "%s", arena_vprintf(&parser->arena, format, arguments));
    va_end(arguments);
    parser->failed = true;
    parser->failed_in = parser->formula->name;
    parser->failed_at = (size_t)(at - parser->formula->text);
    return 0;
}

const char *parser_peek(struct parser *parser)
{
    if (parser->failed)
        return "";
    while (isspace((unsigned char)*parser->formula->at))
        parser->formula->at++;
    return parser->formula->at;
}

step_id parser_emit(struct parser *parser, struct expr_step step)
{
    if (parser->draft.steps.count == EXPR_MAX_STEPS)
        parser_fail(parser, parser->formula->at, "the formula has over %d values and operations",
                    EXPR_MAX_STEPS);
    return parser->failed ? 0 : steps_add(&parser->arena, &parser->draft, step);
}

step_id parser_constant(struct parser *parser, double value)
{
    return parser_emit(parser, (struct expr_step){STEP_CONSTANT, .constant = value});
}

static enum expr_meaning knows_no_name(void *context, const char *name, const char **formula)
{
    (void)context, (void)name, (void)formula;
    return EXPR_UNKNOWN;
}

static double any_value(void *context, const char *name)
{
    (void)context, (void)name;
    return 1;
}

static bool never(void *context, const char *name)
{
    (void)context, (void)name;
    return false;
}

bool expr_check(const char *text, size_t *offset, struct error *err)
{
    static const struct expr_scope nowhere = {NULL, knows_no_name, any_value, never, never};
    struct parser parser = {.scope = &nowhere, .err = err};
    parse_formula(&parser, "", text);
    *offset = parser.failed_at;
    arena_free(&parser.arena);
    return !parser.failed;
}

bool expr_compile(struct arena *arena, const char *name, const char *text,
                  const struct expr_scope *scope, struct expr *expr, struct error *err)
{
    struct parser parser = {.scope = scope, .err = err};
    step_id result = parse_formula(&parser, name, text);
    if (parser.failed)
        error_prefix(err, "column %zu of \"%.100s\": ", parser.failed_at + 1, parser.failed_in);
    *expr = (struct expr){0};
    bool compiled = !parser.failed && steps_finish(arena, &parser.draft, result, expr, err);
    if (!compiled)
        *expr = (struct expr){0};
    arena_free(&parser.arena);
    return compiled;
}
