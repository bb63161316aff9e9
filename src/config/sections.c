#include "sections.h"

#include "keys.h"
#include "lists.h"

#include "base/map.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

struct reading {
    struct config *config;
    struct report *report;
    struct map seen[KIND_COUNT]; /* a name in lower case to its section */
    size_t events;
    const struct section *section;
};

static void require_both(struct reading *reading, const char *key, const char *needed)
{
    unsigned line = key_line(reading->section, key);
    if (line && !key_line(reading->section, needed))
        report_add(reading->report, line, "%s needs %s; add it to this section", key, needed);
}

static void refuse_both(struct reading *reading, const char *key, const char *other)
{
    unsigned line = key_line(reading->section, key), other_line = key_line(reading->section, other);
    if (line && other_line)
        report_add(reading->report, line > other_line ? line : other_line,
                   "a group takes %s or %s, not both; make two groups", key, other);
}

static void read_server(struct reading *reading, const char *name)
{
    (void)name;
    struct config_server *server = &reading->config->server;
    keys_apply(reading->config, KIND_SERVER, reading->section, server, reading->report);
    require_both(reading, "tls_cert_file", "tls_key_file");
    require_both(reading, "tls_key_file", "tls_cert_file");
    require_both(reading, "tls_client_ca_file", "tls_cert_file");
    ARRAY_FOR_EACH (item, &server->listen) {
        struct config_address address;
        struct error err;
        if (!config_parse_address(item->text, &address, &err))
            report_add(reading->report, item->line, "listen: %s", err.text);
    }
}

static void read_collector(struct reading *reading, const char *name)
{
    (void)name;
    keys_apply(reading->config, KIND_COLLECTOR, reading->section, &reading->config->collector,
               reading->report);
}

static void read_group(struct reading *reading, const char *name)
{
    const struct section *section = reading->section;
    struct config_group *group = config_add_group(reading->config, name);
    group->line = section->line;
    size_t errors = reading->report->errors.count;
    keys_apply(reading->config, KIND_GROUP, section, group, reading->report);
    bool mistyped = reading->report->errors.count > errors;
    if (!mistyped && !group->events.count && !group->presets.count && !group->metrics.count)
        report_add(reading->report, section->line,
                   "[group %s] counts nothing; give it events, presets or metrics", name);
    refuse_both(reading, "cgroups", "processes");
    refuse_both(reading, "cgroups", "pid_file");
    refuse_both(reading, "processes", "pid_file");

    bool within_limit = reading->events <= CONFIG_MAX_EVENTS;
    reading->events += group->events.count;
    if (within_limit && reading->events > CONFIG_MAX_EVENTS)
        report_add(reading->report, key_line(section, "events"),
                   "the groups are over the limit of %d events in all", CONFIG_MAX_EVENTS);
}

static void require_key(struct reading *reading, enum kind kind, const char *name, const char *key)
{
    if (!key_line(reading->section, key))
        report_add(reading->report, reading->section->line, "[%s %s] needs \"%s = ...\"",
                   kind_name(kind), name, key);
}

static void read_event(struct reading *reading, const char *name)
{
    struct config *config = reading->config;
    struct config_event event = {.name = name, .line = reading->section->line, .help = ""};
    keys_apply(config, KIND_EVENT, reading->section, &event, reading->report);
    require_key(reading, KIND_EVENT, name, "spec");
    ARRAY_APPEND(&config->arena, &config->events, event);
}

static void read_metric(struct reading *reading, const char *name)
{
    struct config *config = reading->config;
    struct config_metric metric = {.name = name,
                                   .line = key_line(reading->section, "expr"),
                                   .window = CONFIG_DEFAULT_WINDOW,
                                   .help = ""};
    keys_apply(config, KIND_METRIC, reading->section, &metric, reading->report);
    require_key(reading, KIND_METRIC, name, "expr");
    ARRAY_APPEND(&config->arena, &config->metrics, metric);
}

static const struct {
    void (*read)(struct reading *reading, const char *name);
    size_t limit; /* a kind that may come more than once takes a name */
} kinds[KIND_COUNT] = {
    [KIND_SERVER] = {read_server, 1},
    [KIND_COLLECTOR] = {read_collector, 1},
    [KIND_GROUP] = {read_group, CONFIG_MAX_GROUPS},
    [KIND_EVENT] = {read_event, CONFIG_MAX_DEFINITIONS},
    [KIND_METRIC] = {read_metric, CONFIG_MAX_DEFINITIONS},
};

static bool find_kind(const char *word, enum kind *kind, struct error *err)
{
    struct suggestion suggestion = {.typed = word};
    for (*kind = 0; *kind < KIND_COUNT; ++*kind) {
        if (text_equal_nocase(word, kind_name(*kind)))
            return true;
        suggestion_offer(&suggestion, kind_name(*kind));
    }
    return FAIL(err, CAUSE_INVALID, "unknown section \"%.80s\"%s", word,
                *suggestion.text ? suggestion.text
                                 : "; write [server], [collector], [group NAME], [event NAME] or "
                                   "[metric NAME]");
}

static bool check_name(enum kind kind, const char *name, struct error *err)
{
    const char *word = kind_name(kind);
    if (kinds[kind].limit == 1)
        return !*name ||
               FAIL(err, CAUSE_INVALID, "[%s] takes no name; remove \"%.80s\"", word, name);
    if (!*name)
        return FAIL(err, CAUSE_INVALID, "[%s] needs a name; write [%s NAME]", word, word);
    if (strlen(name) > CONFIG_MAX_NAME)
        return FAIL(err, CAUSE_INVALID, "the name is over the limit of %d bytes", CONFIG_MAX_NAME);
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_-.", *at))
            return FAIL(err, CAUSE_INVALID,
                        "\"%s\" is not a name; use letters, digits, \"_\", \"-\" and \".\"", name);
    return true;
}

/* Events and metrics share their names, since a formula can name either. */
static bool claim_name(struct reading *reading, enum kind kind, const char *name, struct error *err)
{
    struct arena *scratch = &reading->report->arena;
    const char *lower = text_lower(scratch, name);
    enum kind rival = kind == KIND_EVENT ? KIND_METRIC : kind == KIND_METRIC ? KIND_EVENT : kind;
    const struct section *earlier = map_get(&reading->seen[kind], lower);
    if (earlier || (earlier = map_get(&reading->seen[rival], lower)))
        return FAIL(err, CAUSE_INVALID, "[%.200s] is already on line %u; merge the two%s",
                    earlier->header, earlier->line, *name ? ", or rename one" : "");
    map_put(scratch, &reading->seen[kind], lower, reading->section);
    return true;
}

static const char *trim(struct arena *arena, const char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && isblank((unsigned char)text[length - 1]))
        length--;
    return arena_strndup(arena, text, length);
}

static void read_section(struct reading *reading)
{
    struct arena *scratch = &reading->report->arena;
    const char *header = trim(scratch, reading->section->header);
    size_t length = strcspn(header, " \t");
    const char *name = value_unwrap(&reading->config->arena, header + length);
    enum kind kind;
    struct error err;
    bool known = find_kind(arena_strndup(scratch, header, length), &kind, &err);
    if (!known || !check_name(kind, name, &err) || !claim_name(reading, kind, name, &err)) {
        report_add(reading->report, reading->section->line, "%s", err.text);
        if (known && reading->report->errors.count <= CONFIG_MAX_GROUPS)
            kinds[kind].read(reading, "NAME"); /* for its errors */
    } else if (reading->seen[kind].count <= kinds[kind].limit) {
        kinds[kind].read(reading, name);
    } else if (reading->seen[kind].count == kinds[kind].limit + 1) {
        report_add(reading->report, reading->section->line,
                   "the file is over the limit of %zu [%s] sections", kinds[kind].limit,
                   kind_name(kind));
    }
}

void sections_apply(struct config *config, const document *sections, struct report *report)
{
    struct reading reading = {.config = config, .report = report};
    ARRAY_FOR_EACH (section, sections) {
        reading.section = section;
        if (section->header)
            read_section(&reading);
        else
            ARRAY_FOR_EACH (entry, &section->entries)
                report_add(
                    report, entry->line,
                    "\"%s\" is outside any section; put a header such as [group main] above it",
                    entry->key);
    }
}
