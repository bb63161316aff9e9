/* The grammar, by recursive descent. Each rule emits its steps and returns the last. */
#include "parser.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

static const struct binary_operator {
    char symbol;
    int precedence;
    enum operation operation;
} operators[] = {
    {'|', 1, STEP_OR},        {'^', 2, STEP_XOR},      {'&', 3, STEP_AND},
    {'<', 4, STEP_LESS},      {'>', 4, STEP_GREATER},  {'+', 5, STEP_ADD},
    {'-', 5, STEP_SUBTRACT},  {'*', 6, STEP_MULTIPLY}, {'/', 6, STEP_DIVIDE},
    {'%', 6, STEP_REMAINDER},
};

static const struct function {
    const char *name;
    enum operation operation;                   /* of a function of two values */
    step_id (*parse_argument)(struct parser *); /* of a function of a name */
} functions[] = {
    {"min", .operation = STEP_MIN},
    {"max", .operation = STEP_MAX},
    {"d_ratio", .operation = STEP_RATIO},
    {"source_count", .parse_argument = parse_source_count},
    {"has_event", .parse_argument = parse_has_event},
    {"strcmp_cpuid_str", .parse_argument = parse_cpuid},
};

static step_id parse_choice(struct parser *parser);

static step_id fail_expecting(struct parser *parser, const char *expected)
{
    const char *at = parser_peek(parser);
    if (!*at)
        return parser_fail(parser, at, "expected %s, but the formula ends", expected);
    size_t length = word_length(at) ? word_length(at) : text_utf8_length(at);
    const char *found = arena_strndup(&parser->arena, at, length ? length : 1);
    return parser_fail(parser, at, "expected %s, but found \"%.60s\"", expected,
                       text_printable(&parser->arena, found));
}

static bool accept(struct parser *parser, const char *token)
{
    const char *at = parser_peek(parser);
    if (isalpha((unsigned char)*token) ? !word_is(at, token) : *at != *token)
        return false;
    parser->formula->at += strlen(token);
    return true;
}

static void expect(struct parser *parser, const char *token)
{
    if (!accept(parser, token))
        fail_expecting(parser, arena_printf(&parser->arena, "\"%s\"", token));
}

static step_id nested(struct parser *parser, step_id (*rule)(struct parser *))
{
    if (parser->depth == EXPR_MAX_DEPTH)
        return parser_fail(parser, parser->formula->at, "the formula is nested over %d deep",
                           EXPR_MAX_DEPTH);
    parser->depth++;
    step_id result = rule(parser);
    parser->depth--;
    return result;
}

static step_id emit_binary(struct parser *parser, enum operation operation, step_id left,
                           step_id right)
{
    return parser_emit(parser, (struct expr_step){operation, .operands = {left, right}});
}

static step_id parse_arguments(struct parser *parser, const struct function *function)
{
    if (function->parse_argument)
        return function->parse_argument(parser);
    step_id left = nested(parser, parse_choice);
    expect(parser, ",");
    return emit_binary(parser, function->operation, left, nested(parser, parse_choice));
}

static step_id parse_call(struct parser *parser)
{
    const char *at = parser_peek(parser);
    struct suggestion suggestion = {.typed = arena_strndup(&parser->arena, at, word_length(at))};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (accept(parser, functions[i].name)) {
            expect(parser, "(");
            step_id result = parse_arguments(parser, &functions[i]);
            expect(parser, ")");
            return result;
        }
        suggestion_offer(&suggestion, functions[i].name);
    }
    return parser_fail(parser, at, "unknown function \"%.60s\"%s",
                       text_printable(&parser->arena, suggestion.typed), suggestion.text);
}

static step_id fail_without_value(struct parser *parser)
{
    const char *before = parser->formula->at;
    while (before > parser->formula->text && isspace((unsigned char)before[-1]))
        before--;
    bool after_slash = before > parser->formula->text && before[-1] == '/';
    return fail_expecting(parser, after_slash ? "a divisor (an event such as msr/tsc/ is written "
                                                "msr@tsc@ in a formula)"
                                              : "a number, a name or \"(\"");
}

static step_id parse_value(struct parser *parser)
{
    if (accept(parser, "-")) {
        step_id zero = parser_constant(parser, 0);
        return emit_binary(parser, STEP_SUBTRACT, zero, nested(parser, parse_value));
    }
    if (accept(parser, "(")) {
        step_id inner = nested(parser, parse_choice);
        expect(parser, ")");
        return inner;
    }
    const char *at = parser_peek(parser);
    if (*at == '#')
        return parse_literal(parser);
    if (word_is_number(at))
        return parse_number(parser);
    if (!word_length(at) || word_is(at, "if") || word_is(at, "else"))
        return fail_without_value(parser);
    return word_is_call(at) ? parse_call(parser) : parse_name(parser);
}

static const struct binary_operator *next_operator(struct parser *parser, int lowest)
{
    char symbol = *parser_peek(parser);
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (operators[i].symbol == symbol && operators[i].precedence >= lowest)
            return &operators[i];
    return NULL;
}

static step_id parse_operations(struct parser *parser, int lowest)
{
    step_id left = parse_value(parser);
    for (const struct binary_operator *next; (next = next_operator(parser, lowest));) {
        parser->formula->at++;
        step_id right = parse_operations(parser, next->precedence + 1);
        left = emit_binary(parser, next->operation, left, right);
    }
    return left;
}

static step_id parse_choice(struct parser *parser)
{
    step_id if_true = parse_operations(parser, 0);
    if (!accept(parser, "if"))
        return if_true;
    step_id condition = parse_operations(parser, 0);
    expect(parser, "else");
    step_id if_false = nested(parser, parse_choice);
    return parser_emit(parser,
                       (struct expr_step){STEP_SELECT, .operands = {condition, if_true, if_false}});
}

step_id parse_formula(struct parser *parser, const char *name, const char *text)
{
    struct formula formula = {.name = name, .text = text, .at = text, .outer = parser->formula};
    parser->formula = &formula;
    step_id result = formula.outer ? nested(parser, parse_choice) : parse_choice(parser);
    if (*parser_peek(parser))
        fail_expecting(parser, "an operator");
    parser->formula = formula.outer;
    return result;
}
