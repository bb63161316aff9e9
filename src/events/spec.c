#include "spec.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* p asks for precise samples, which means nothing to a count. After a colon the other letters that
 * perf has could be a unit mask, such as L2_LINES_IN:S. */
static const char sure_modifiers[] = "ukhGHUKp", all_modifiers[] = "ukhGHUKpPSW";

struct typed_modifiers {
    unsigned wanted, unwanted;
};

static bool is_made_of(const char *text, const char *letters)
{
    return *text && !text[strspn(text, letters)];
}

static unsigned letter_bit(char letter)
{
    static const char letters[] = MODIFIER_LETTERS;
    const char *found = strchr(letters, letter == 'U' || letter == 'K' ? tolower(letter) : letter);
    return found && *found ? 1U << (found - letters) : 0;
}

/* Takes perf's "uk", or libpfm4's "u=1", "k=0", "mg" and "mh". False for anything else. */
static bool take_modifier(struct typed_modifiers *modifiers, const char *text, const char *letters)
{
    if (is_made_of(text, letters)) {
        for (; *text; text++)
            modifiers->wanted |= letter_bit(*text);
        return true;
    }
    unsigned bit = *text && strchr("ukh", *text) ? letter_bit(*text) : 0;
    if (text_starts_with(text, "mg") || text_starts_with(text, "mh"))
        bit = *++text == 'g' ? EXCLUDE_GUEST : EXCLUDE_HOST;
    if (bit && text_equal(text + 1, "=0"))
        modifiers->unwanted |= bit;
    else if (bit && (!text[1] || text_equal(text + 1, "=1")))
        modifiers->wanted |= bit;
    else
        return false;
    return true;
}

static struct modifiers modifiers_of(struct typed_modifiers typed)
{
    struct modifiers modifiers = {
        .excluded = typed.unwanted,
        .names_level = (typed.wanted | typed.unwanted) & EXCLUDE_LEVELS,
    };
    if (typed.wanted & EXCLUDE_LEVELS)
        modifiers.excluded |= ~typed.wanted & EXCLUDE_LEVELS;
    if (typed.wanted & EXCLUDE_SYSTEMS)
        modifiers.excluded |= ~typed.wanted & EXCLUDE_SYSTEMS;
    return modifiers;
}

/* What follows a closing slash or brace can only be modifiers. */
static bool parse_tail(struct arena *arena, const char *tail, struct typed_modifiers *modifiers,
                       struct error *err)
{
    string_list pieces = text_split(arena, tail, ":");
    ARRAY_FOR_EACH (piece, &pieces)
        if (!take_modifier(modifiers, *piece, all_modifiers))
            return FAIL(err, CAUSE_INVALID,
                        "\"%.40s\" is not a modifier; the modifiers are u, k, h, G and H", *piece);
    return true;
}

static char *trimmed(struct arena *arena, const char *text, size_t length)
{
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return arena_strndup(arena, text, length);
}

/* Like strcspn, but passes over quoted text. */
static size_t length_until(const char *text, const char *stops)
{
    size_t at = 0;
    for (; text[at] && !strchr(stops, text[at]); at++) {
        const char *closing = strchr("'\"", text[at]) ? strchr(text + at + 1, text[at]) : NULL;
        if (closing)
            at = (size_t)(closing - text);
    }
    return at;
}

const struct term *terms_find(const term_list *terms, const char *name)
{
    ARRAY_FOR_EACH (term, terms)
        if (text_equal_nocase(term->name, name))
            return term;
    return NULL;
}

static const char *unquoted(char *value)
{
    size_t length = strlen(value);
    if (length < 2 || !strchr("'\"", *value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

bool terms_parse(struct arena *arena, const char *text, term_list *terms, struct error *err)
{
    *terms = (term_list){0};
    if (strlen(text) > LONGEST_SPEC)
        return FAIL(err, CAUSE_INVALID, "the terms are over the limit of %d bytes", LONGEST_SPEC);
    while (*(text += strspn(text, ", \t\n"))) {
        size_t length = length_until(text, ","), name_length = strcspn(text, "=,");
        struct term term = {.name = trimmed(arena, text, name_length)};
        if (text[name_length] == '=')
            term.value = unquoted(trimmed(arena, text + name_length + 1, length - name_length - 1));
        if (!*term.name || (term.value && !*term.value))
            return FAIL(err, CAUSE_INVALID, "\"%.*s\" is not a term; write name=value", (int)length,
                        text);
        if (terms_find(terms, term.name))
            return FAIL(err, CAUSE_INVALID, "the term \"%s\" is given twice", term.name);
        ARRAY_APPEND(arena, terms, term);
        text += length;
    }
    return true;
}

static const char *terms_text(struct arena *arena, const term_list *terms)
{
    string_list pieces = {0};
    ARRAY_FOR_EACH (term, terms)
        ARRAY_APPEND(arena, &pieces,
                     term->value ? arena_printf(arena, "%s=%s", term->name, term->value)
                                 : term->name);
    return text_join(arena, &pieces, ",");
}

static bool parse_pmu_form(struct arena *arena, const char *text, struct spec *spec,
                           struct typed_modifiers *modifiers, struct error *err)
{
    const char *inside = strchr(text, '/') + 1;
    size_t length = length_until(inside, "/");
    spec->pmu = trimmed(arena, text, (size_t)(inside - 1 - text));
    if (!inside[length])
        return FAIL(err, CAUSE_INVALID,
                    "the closing / is missing; write pmu/name/ or pmu/term=value/");
    if (!terms_parse(arena, arena_strndup(arena, inside, length), &spec->terms, err))
        return false;
    if (!*spec->pmu || !spec->terms.count)
        return FAIL(err, CAUSE_INVALID, "a part is empty; write pmu/name/ or pmu/term=value/");
    spec->name = arena_printf(arena, "%s/%s/", spec->pmu, terms_text(arena, &spec->terms));
    return parse_tail(arena, inside + length + 1, modifiers, err);
}

/* libpfm4 lets modifiers stand anywhere among the unit masks. */
static bool parse_plain_form(struct arena *arena, const char *text, struct spec *spec,
                             struct typed_modifiers *modifiers, struct error *err)
{
    if (strpbrk(text, "{}, \t\n"))
        return FAIL(err, CAUSE_INVALID, "a name holds no space, comma or brace");
    const char *prefix_end = strstr(text, "::");
    const char *rest = prefix_end ? prefix_end + 2 : text;
    if (!*rest || *text == ':' || *rest == ':' || strstr(rest, "::") || text_ends_with(rest, ":"))
        return FAIL(err, CAUSE_INVALID, "a name or modifier is missing beside a colon");
    string_list pieces = text_split(arena, rest, ":"), kept = {0};
    ARRAY_FOR_EACH (piece, &pieces)
        if (!kept.count || !take_modifier(modifiers, *piece, sure_modifiers))
            ARRAY_APPEND(arena, &kept, *piece);
    spec->name =
        arena_printf(arena, "%.*s%s", (int)(rest - text), text, text_join(arena, &kept, ":"));
    return true;
}

bool spec_parse(struct arena *arena, const char *text, struct spec *spec, struct error *err)
{
    *spec = (struct spec){0};
    if (!*text)
        return FAIL(err, CAUSE_INVALID, "an event's name is empty");
    if (strlen(text) > LONGEST_SPEC)
        return FAIL(err, CAUSE_INVALID, "event \"%.40s...\" is over the limit of %d bytes", text,
                    LONGEST_SPEC);
    struct typed_modifiers modifiers = {0};
    if (!(strchr(text, '/') ? parse_pmu_form : parse_plain_form)(arena, text, spec, &modifiers,
                                                                 err)) {
        error_prefix(err, "event \"%.200s\": ", text);
        return false;
    }
    spec->modifiers = modifiers_of(modifiers);
    return true;
}

/* To the comma, white space or brace that ends a group's member. */
static size_t member_length(const char *text)
{
    size_t length = strcspn(text, "/,} \t\n");
    if (text[length] != '/')
        return length;
    length += 1 + length_until(text + length + 1, "/");
    return length + strcspn(text + length, ",} \t\n");
}

static bool split_group(struct arena *arena, const char *at, string_list *members,
                        struct error *err)
{
    string_list names = {0};
    while (*(at += strspn(at, ", \t\n")) && *at != '}') {
        if (*at == '{')
            return FAIL(err, CAUSE_INVALID, "groups do not nest");
        size_t length = member_length(at);
        ARRAY_APPEND(arena, &names, arena_strndup(arena, at, length));
        at += length;
    }
    if (!*at || !names.count)
        return FAIL(err, CAUSE_INVALID, "%s; write {a,b}",
                    *at ? "it is empty" : "the closing } is missing");
    const char *tail = at + 1 + (at[1] == ':');
    if (strlen(tail) > LONGEST_SPEC)
        return FAIL(err, CAUSE_INVALID, "the modifiers are over the limit of %d bytes",
                    LONGEST_SPEC);
    struct typed_modifiers modifiers = {0};
    if (!parse_tail(arena, tail, &modifiers, err))
        return false;
    const char *suffix = "";
    for (const char *letter = MODIFIER_LETTERS; *letter; letter++)
        if (modifiers.wanted & letter_bit(*letter))
            suffix = arena_printf(arena, "%s%c", *suffix ? suffix : ":", *letter);
    if (modifiers.unwanted)
        return FAIL(err, CAUSE_INVALID, "a group's modifiers are the letters u, k, h, G and H");
    ARRAY_FOR_EACH (name, &names)
        ARRAY_APPEND(arena, members, arena_printf(arena, "%s%s", *name, suffix));
    return true;
}

bool event_spec_members(struct arena *arena, const char *spec, string_list *members,
                        struct error *err)
{
    if (*spec != '{') {
        ARRAY_APPEND(arena, members, arena_strdup(arena, spec));
    } else if (!split_group(arena, spec + 1, members, err)) {
        error_prefix(err, "group \"%.200s\": ", spec);
        return false;
    }
    return true;
}

bool event_spec_check(const char *spec, struct error *err)
{
    struct arena scratch = {0};
    string_list members = {0};
    struct spec parsed;
    bool valid = event_spec_members(&scratch, spec, &members, err);
    for (size_t i = 0; valid && i < members.count; i++)
        valid = spec_parse(&scratch, members.items[i], &parsed, err);
    arena_free(&scratch);
    return valid;
}
