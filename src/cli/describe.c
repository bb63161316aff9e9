/* `describe`: an event's source and encoding. Nothing is opened, so it needs no privilege. */
#include "command.h"
#include "print.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const exclusions[] = {"user", "kernel", "hypervisor", "host", "guest"};

static json_t *hex(uint64_t value)
{
    return json_sprintf("0x%" PRIx64, value);
}

static json_t *event_to_json(struct command_context *context, const struct event *event)
{
    const struct pmu *pmu = machine_pmu(context->setup.machine, event->pmu);
    json_t *object = json_pack("{so so so sI so so so}", "event", json_text(event->label), "source",
                               json_text(event->source), "pmu", json_text(event->pmu), "type",
                               (json_int_t)event->type, "config", hex(event->config), "config1",
                               hex(event->config1), "config2", hex(event->config2));
    const bool excluded[] = {event->exclude_user, event->exclude_kernel, event->exclude_hypervisor,
                             event->exclude_host, event->exclude_guest};
    for (size_t i = 0; i < COUNT_OF(exclusions); i++)
        json_object_set_new(object, arena_printf(&context->arena, "exclude_%s", exclusions[i]),
                            json_boolean(excluded[i]));
    json_object_set_new(object, "description", json_text(event->description));
    json_object_set_new(object, "cpus",
                        json_text(pmu ? cpuset_format(&context->arena, &pmu->cpus) : ""));
    json_object_set_new(object, "unit", json_text(unit_name(event->unit)));
    json_object_set_new(object, "scale", json_real(event->scale));
    json_object_set_new(object, "snapshot", json_boolean(event->snapshot));
    json_object_set_new(object, "per_package", json_boolean(event->per_package));
    json_object_set_new(object, "needs_slots", json_boolean(event->needs_slots));
    json_object_set_new(object, "not_counted", json_text(event->foreign));
    return object;
}

static void print_field(const char *name, const char *value)
{
    if (*value)
        print_paragraph(value, printf("  %-13s", name));
}

static void print_event(struct arena *arena, const json_t *event)
{
    puts(printable_member(arena, event, "event"));
    print_field("source", printable_member(arena, event, "source"));
    const char *pmu = printable_member(arena, event, "pmu");
    print_field("pmu", *pmu ? pmu : "none on this machine");
    print_field("cpus", printable_member(arena, event, "cpus"));
    print_field("type",
                arena_printf(arena, "%lld", json_integer_value(json_object_get(event, "type"))));
    print_field("config", printable_member(arena, event, "config"));
    print_field("config1", printable_member(arena, event, "config1"));
    print_field("config2", printable_member(arena, event, "config2"));

    const char *excluded = "";
    for (size_t i = 0; i < COUNT_OF(exclusions); i++)
        if (json_is_true(json_object_get(event, arena_printf(arena, "exclude_%s", exclusions[i]))))
            excluded =
                arena_printf(arena, "%s%s%s", excluded, *excluded ? ", " : "", exclusions[i]);
    print_field("excludes", excluded);

    double scale = json_real_value(json_object_get(event, "scale"));
    const char *unit = printable_member(arena, event, "unit");
    if (scale != 1 || *unit)
        print_field("each count", arena_printf(arena, "%.10g%s%s", scale, *unit ? " " : "", unit));
    if (json_is_true(json_object_get(event, "snapshot")))
        print_field("reads as", "a level, not a count");
    if (json_is_true(json_object_get(event, "needs_slots")))
        print_field("led by", "slots");
    print_field("not counted", printable_member(arena, event, "not_counted"));
    print_field("description", printable_member(arena, event, "description"));
}

static bool gather_specs(struct arena *arena, char **arguments, string_list *specs,
                         struct error *err)
{
    config_list items = {0};
    for (char **argument = arguments; *argument; argument++)
        if (!config_split_events(arena, *argument, 0, &items, err))
            return false;
    ARRAY_FOR_EACH (item, &items)
        if (!event_spec_check(item->text, err) ||
            !event_spec_members(arena, item->text, specs, err))
            return false;
    return specs->count || FAIL(err, CAUSE_INVALID,
                                "describe needs an event, as in \"pmu-exporter describe cycles\"");
}

static enum status describe(struct command_context *context, const struct invocation *invocation,
                            struct notes *notes)
{
    string_list specs = {0};
    event_list events = {0};
    struct error err;
    if (!gather_specs(&context->arena, invocation->arguments, &specs, &err)) {
        notes_add(notes, LOG_LEVEL_ERROR, "%s", err.text);
        return STATUS_USAGE;
    }
    ARRAY_FOR_EACH (spec, &specs)
        if (!resolver_resolve(context->resolver, &context->arena, *spec, MODE_ALL, &events, &err))
            notes_add(notes, LOG_LEVEL_ERROR, "%s", err.text);
    if (notes->errors)
        return STATUS_CANNOT;

    json_t *document = json_array();
    ARRAY_FOR_EACH (event, &events)
        json_array_append_new(document, event_to_json(context, event));
    for (size_t i = 0; !invocation->json && i < events.count; i++) {
        if (i)
            putchar('\n');
        print_event(&context->arena, json_array_get(document, i));
    }
    (invocation->json ? json_print : json_decref)(document);
    return STATUS_OK;
}

enum status command_describe(const struct invocation *invocation)
{
    struct command_context context;
    struct notes notes = {0};
    enum status status = command_context_load(&context, invocation);
    if (status == STATUS_OK)
        status = describe(&context, invocation, &notes);
    command_print_notes(&notes);
    command_context_free(&context);
    return status;
}
