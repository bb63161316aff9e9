#include "events/kpep.h"

#include "base/file.h"
#include "base/text.h"

#include <plist/plist.h>
#include <stdlib.h>
#include <string.h>

enum { BINARY_TRAILER = 32, OBJECT_COUNT_IN_TRAILER = 8, MOST_COUNTERS = 32 };

/* Keeps the first error, so that a caller can read many fields and check once. */
struct kpep_reader {
    struct arena *arena;
    struct kpep *database;
    const char *place;
    struct error *err;
    bool failed;
};

static void reader_fail(struct kpep_reader *reader, const char *key, const char *fault)
{
    if (!reader->failed)
        error_set(reader->err, CAUSE_INVALID, "\"%.100s\" of %.100s %s",
                  text_printable(reader->arena, key), text_printable(reader->arena, reader->place),
                  fault);
    reader->failed = true;
}

static plist_t member(struct kpep_reader *reader, plist_t parent, const char *key, plist_type type)
{
    plist_t node = parent ? plist_dict_get_item(parent, key) : NULL;
    if (!node || plist_get_node_type(node) == type)
        return node;
    reader_fail(reader, key,
                type == PLIST_DICT     ? "is not a dictionary"
                : type == PLIST_STRING ? "is not a string"
                                       : "is not an integer");
    return NULL;
}

static const char *text_member(struct kpep_reader *reader, plist_t parent, const char *key)
{
    plist_t node = member(reader, parent, key, PLIST_STRING);
    const char *text = node ? plist_get_string_ptr(node, NULL) : NULL;
    return arena_strdup(reader->arena, text ? text : "");
}

static uint32_t number_member(struct kpep_reader *reader, plist_t parent, const char *key,
                              uint32_t largest, uint32_t otherwise)
{
    plist_t node = member(reader, parent, key, PLIST_UINT);
    uint64_t number = otherwise;
    if (node)
        plist_get_uint_val(node, &number);
    if (node && number > largest)
        reader_fail(reader, key, arena_printf(reader->arena, "is not from 0 to %u", largest));
    return reader->failed ? 0 : (uint32_t)number;
}

static string_list keys_of(struct arena *arena, plist_t dictionary)
{
    string_list keys = {0};
    plist_dict_iter iterator = NULL;
    if (dictionary)
        plist_dict_new_iter(dictionary, &iterator);
    while (iterator) {
        char *key = NULL;
        plist_t value = NULL;
        plist_dict_next_item(dictionary, iterator, &key, &value);
        if (!key)
            break;
        ARRAY_APPEND(arena, &keys, arena_strdup(arena, key));
        free(key);
    }
    free(iterator);
    return keys;
}

static struct kpep_event read_event(struct kpep_reader *reader, const char *name, plist_t entry)
{
    reader->place = name;
    uint32_t configurable = reader->database->configurable_counters;
    struct kpep_event event = {
        .name = name,
        .description = text_member(reader, entry, "description"),
        .number = number_member(reader, entry, "number", UINT16_MAX, 0),
        .umask = number_member(reader, entry, "umask", UINT8_MAX, 0),
        .other = number_member(reader, entry, "other", UINT32_MAX, 0),
        .counters = number_member(reader, entry, "counters_mask", UINT32_MAX, configurable),
        .fixed = member(reader, entry, "fixed_counter", PLIST_UINT) != NULL,
    };
    if (event.fixed)
        event.counters = 1U << number_member(reader, entry, "fixed_counter", MOST_COUNTERS - 1, 0);
    else if (member(reader, entry, "number", PLIST_UINT))
        event.counters &= configurable;
    else
        reader_fail(reader, "number", "is missing");
    return event;
}

/* A fallback or alias that leads nowhere is left out: some of Apple's own files have one. */
static void read_events(struct kpep_reader *reader, plist_t events, plist_t aliases)
{
    struct kpep *database = reader->database;
    string_list names = keys_of(reader->arena, events);
    ARRAY_FOR_EACH (name, &names) {
        reader->place = "the events";
        plist_t entry = member(reader, events, *name, PLIST_DICT);
        ARRAY_APPEND(reader->arena, &database->events, read_event(reader, *name, entry));
    }
    ARRAY_FOR_EACH (event, &database->events) {
        reader->place = event->name;
        plist_t entry = member(reader, events, event->name, PLIST_DICT);
        const char *name = text_member(reader, entry, "fallback");
        const struct kpep_event *fallback = event->fixed ? kpep_find(database, name) : NULL;
        event->fallback = fallback && !fallback->fixed ? fallback : NULL;
    }
    reader->place = "the aliases";
    names = keys_of(reader->arena, aliases);
    ARRAY_FOR_EACH (name, &names) {
        const struct kpep_event *event = kpep_find(database, text_member(reader, aliases, *name));
        if (event)
            ARRAY_APPEND(reader->arena, &database->aliases, (struct kpep_alias){*name, event});
    }
}

static bool read_root(struct kpep_reader *reader, plist_t root)
{
    if (plist_get_node_type(root) != PLIST_DICT)
        root = NULL;
    plist_t cpu = member(reader, member(reader, root, "system", PLIST_DICT), "cpu", PLIST_DICT);
    plist_t events = member(reader, cpu, "events", PLIST_DICT);
    if (!events)
        return FAIL(reader->err, CAUSE_INVALID,
                    "this property list has no system/cpu/events, so it is not one of Apple's "
                    "event databases; those are in /usr/share/kpep on a Mac");
    *reader->database = (struct kpep){
        .name = text_member(reader, root, "name"),
        .marketing_name = text_member(reader, cpu, "marketing_name"),
        .architecture = text_member(reader, cpu, "architecture"),
        .fixed_counters = number_member(reader, cpu, "fixed_counters", UINT32_MAX, 0),
        .configurable_counters = number_member(reader, cpu, "config_counters", UINT32_MAX, 0),
        .power_counters = number_member(reader, cpu, "power_counters", UINT32_MAX, 0),
    };
    read_events(reader, events, member(reader, cpu, "aliases", PLIST_DICT));
    return !reader->failed;
}

/* libplist recurses without a limit. A binary file states its size; XML nests in two tags. */
static uint64_t count_objects(const char *data, size_t length, bool binary)
{
    uint64_t count = 0;
    for (size_t i = 0; binary && length >= BINARY_TRAILER && i < sizeof count; i++)
        count = count << 8 | (uint8_t)data[length - BINARY_TRAILER + OBJECT_COUNT_IN_TRAILER + i];
    for (size_t i = 0; !binary && i < length; i++)
        count += text_starts_with(data + i, "<dict") || text_starts_with(data + i, "<array");
    return count;
}

static bool parse(struct kpep_reader *reader, const char *data, size_t length)
{
    bool binary = text_starts_with(data, "bplist");
    if (count_objects(data, length, binary) > KPEP_MOST_OBJECTS)
        return FAIL(reader->err, CAUSE_INVALID,
                    "the property list is damaged, or has over %d objects; copy it again from "
                    "/usr/share/kpep",
                    KPEP_MOST_OBJECTS);
    plist_t root = NULL;
    if (binary)
        plist_from_bin(data, (uint32_t)length, &root);
    else
        plist_from_xml(data, (uint32_t)length, &root);
    if (!root)
        return FAIL(reader->err, CAUSE_INVALID,
                    "the file is damaged, or is no property list in XML or binary; copy it again "
                    "from /usr/share/kpep");
    bool read = read_root(reader, root);
    plist_free(root);
    return read;
}

bool kpep_load(struct arena *arena, const char *path, struct kpep *database, struct error *err)
{
    struct kpep_reader reader = {
        .arena = arena, .database = database, .place = "the database", .err = err};
    struct buffer content = {0};
    bool loaded = file_read(path, KPEP_LARGEST_FILE, &content, err);
    if (loaded && !(loaded = parse(&reader, buffer_text(&content), content.length)))
        error_prefix(err, "%s: ", path);
    buffer_free(&content);
    return loaded;
}

const struct kpep_event *kpep_find(const struct kpep *database, const char *name)
{
    ARRAY_FOR_EACH (event, &database->events)
        if (text_equal_nocase(event->name, name))
            return event;
    ARRAY_FOR_EACH (alias, &database->aliases)
        if (text_equal_nocase(alias->name, name))
            return alias->event;
    return NULL;
}

uint64_t kpep_selector(const struct kpep_event *event)
{
    if (event->fixed)
        return event->fallback ? kpep_selector(event->fallback) : 0;
    const uint32_t kernels_bits = 0x53; /* user, kernel, interrupt and enable */
    return event->number | event->umask << 8 | (uint64_t)(event->other & ~kernels_bits) << 16;
}

uint32_t kpep_counters(const struct kpep_event *event)
{
    return event->counters | (event->fallback ? event->fallback->counters : 0);
}
