/* Names in a formula: where one ends, and what it stands for. */
#include "parser.h"

#include "base/text.h"

#include <string.h>

enum { MOST_PIECES = 16, LONGEST_NAME = 1023 };

struct name {
    char text[LONGEST_NAME + 1]; /* in event syntax */
    const char *start, *end;     /* in the formula */
    enum expr_meaning meaning;
    const char *formula;
};

static bool is_duration(const char *name)
{
    return text_equal_nocase(name, "duration_time");
}

static void unescape(struct name *name)
{
    char *out = name->text;
    for (const char *at = name->start; at < name->end; at++) {
        if (*at == '\\' && at + 1 < name->end)
            *out++ = *++at;
        else
            *out++ = (char)(*at == '@' ? '/' : *at);
    }
    *out = '\0';
}

/* Finds where each of the words that hyphens join ends. Returns how many there are. */
static size_t find_pieces(const char *start, const char *ends[MOST_PIECES])
{
    size_t count = 0;
    for (const char *at = start; count < MOST_PIECES; at++) {
        size_t length = word_length(at);
        if (!length || (count && word_is_call(at)) || at + length > start + LONGEST_NAME)
            break;
        ends[count++] = at += length;
        if (*at != '-')
            break;
    }
    return count;
}

static bool look_up(struct parser *parser, struct name *name, const char *end)
{
    name->end = end;
    unescape(name);
    name->meaning = is_duration(name->text)
                        ? EXPR_INPUT
                        : parser->scope->lookup(parser->scope->context, name->text, &name->formula);
    return name->meaning != EXPR_UNKNOWN;
}

/* Takes every piece, unless `may_subtract` and only some of them make a known name. */
static const struct name *read_name(struct parser *parser, bool may_subtract)
{
    struct name *name = ARENA_NEW(&parser->arena, struct name);
    const char *ends[MOST_PIECES];
    name->start = parser_peek(parser);
    size_t count = find_pieces(name->start, ends), taken = may_subtract ? count : 0;
    if (!count) {
        parser_fail(parser, name->start, "expected a name of at most %d bytes", LONGEST_NAME);
        return name;
    }
    while (taken && !look_up(parser, name, ends[taken - 1]))
        taken--;
    if (!taken)
        look_up(parser, name, ends[count - 1]);
    if (!parser->formula->outer)
        parser->name_offset = (size_t)(name->start - parser->formula->text);
    parser->formula->at = name->end;
    return name;
}

static step_id remember(struct parser *parser, struct map *map, const char *key, step_id step)
{
    map_put(&parser->arena, map, key, arena_copy(&parser->arena, &step, sizeof step));
    return step;
}

static step_id use_input(struct parser *parser, const struct name *name, enum expr_input_kind kind)
{
    const char *text = kind == EXPR_DURATION ? "duration_time" : name->text;
    const char *key = arena_printf(&parser->arena, "%d %s", kind, text);
    const step_id *known = map_get(&parser->inputs, key);
    if (known)
        return *known;
    struct expr_step step = {STEP_INPUT, .input = parser->draft.inputs.count};
    ARRAY_APPEND(&parser->arena, &parser->draft.inputs,
                 (struct expr_input){.kind = kind,
                                     .name = text,
                                     .unknown = name->meaning == EXPR_UNKNOWN,
                                     .offset = parser->name_offset});
    return remember(parser, &parser->inputs, key, parser_emit(parser, step));
}

/* "a -> b -> a" if the formula `name` is being compiled already, else NULL. */
static const char *find_cycle(struct parser *parser, const char *name)
{
    const struct formula *first = parser->formula;
    while (first && !text_equal_nocase(first->name, name))
        first = first->outer;
    if (!first)
        return NULL;
    const char *path = name;
    for (const struct formula *each = parser->formula; each != first->outer; each = each->outer)
        path = arena_printf(&parser->arena, "%s -> %s", each->name, path);
    return path;
}

static step_id use_formula(struct parser *parser, const struct name *name)
{
    const char *key = text_lower(&parser->arena, name->text);
    const step_id *known = map_get(&parser->formulas, key);
    if (known)
        return *known;
    const char *cycle = find_cycle(parser, name->text);
    if (cycle)
        return parser_fail(parser, name->start, "the metrics form a cycle: %s", cycle);
    return remember(parser, &parser->formulas, key,
                    parse_formula(parser, name->text, name->formula));
}

step_id parse_name(struct parser *parser)
{
    const struct name *name = read_name(parser, true);
    if (name->meaning == EXPR_FORMULA)
        return use_formula(parser, name);
    return use_input(parser, name, is_duration(name->text) ? EXPR_DURATION : EXPR_COUNT);
}

step_id parse_source_count(struct parser *parser)
{
    const struct name *name = read_name(parser, false);
    if (name->meaning == EXPR_FORMULA)
        return parser_fail(parser, name->start,
                           "source_count takes an event, not the metric \"%s\"", name->text);
    return use_input(parser, name, EXPR_SOURCE_COUNT);
}

step_id parse_has_event(struct parser *parser)
{
    const struct name *name = read_name(parser, false);
    const struct expr_scope *scope = parser->scope;
    return parser_constant(parser, !parser->failed && scope->has_event(scope->context, name->text));
}

step_id parse_cpuid(struct parser *parser)
{
    struct name *pattern = ARENA_NEW(&parser->arena, struct name);
    pattern->start = parser_peek(parser);
    size_t length = strcspn(pattern->start, "() \t\r\n");
    if (!length || length > LONGEST_NAME)
        return parser_fail(parser, pattern->start, "expected a CPU's name, such as 0x410fd493");
    parser->formula->at = pattern->end = pattern->start + length;
    unescape(pattern);
    return parser_constant(parser,
                           parser->scope->cpuid_matches(parser->scope->context, pattern->text));
}
