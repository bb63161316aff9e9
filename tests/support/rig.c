#include "support/rig.h"

#include "base/text.h"
#include "metrics/exposition.h"

#include <stdlib.h>
#include <string.h>

struct scraped_line {
    const char *series;
    double value;
};

struct rig rig;

static struct arena history, latest;
static struct map highest;
static ARRAY(struct scraped_line) samples;

static uint64_t read_clock(const struct clock *clock UNUSED)
{
    return rig.now;
}

static const struct clock rig_clock = {read_clock};

void rig_rewrite(const char *machine, const char *options)
{
    const char *command =
        arena_printf(&test_arena,
                     "cd '" SOURCE_DIR "/tests/support' && " PYTHON
                     " -B -c 'import machines; machines.write(\"%s\", \"%s\", %s)'",
                     machine, rig.root, options);
    assert_int_equal(system(command), 0); // NOLINT(cert-env33-c): the test's own text
}

void rig_begin_at(const char *root, const char *scenario)
{
    rig = (struct rig){.root = root, .now = 1000 * SECOND, .descriptor_limit = 1 << 20};
    rig.simulator = simulator_new(&rig_clock);
    rig_command(scenario);
}

void rig_begin(const char *machine, const char *options, const char *scenario)
{
    rig_begin_at(options ? temporary_folder()
                         : arena_printf(&test_arena, MACHINES_DIR "/%s", machine),
                 scenario);
    if (options)
        rig_rewrite(machine, options);
}

int rig_end(void **state UNUSED)
{
    if (!rig.simulator)
        return 0;
    pipeline_free(&rig.pipeline);
    frame_release(rig.frame);
    size_t leaked = simulator_open_counters(rig.simulator);
    rig.simulator->destroy(rig.simulator);
    notes_free(&rig.notes);
    rendering_free(&rig.scrape);
    arena_free(&history);
    arena_free(&latest);
    highest = (struct map){0};
    rig = (struct rig){0};
    return leaked != 0;
}

enum status rig_try_load(const char *config)
{
    if (!rig.pipeline.registry)
        rig.pipeline = pipeline_new(rig.simulator, &rig_clock, rig.descriptor_limit);
    struct error err;
    struct setup setup = {config_parse("pmu.ini", config, strlen(config), NULL, &rig.notes),
                          machine_load(rig.root, &err)};
    assert_non_null(setup.machine);
    if (setup.config && plan_check_syntax(setup.config, &rig.notes))
        return pipeline_apply(&rig.pipeline, &setup, &rig.notes);
    setup_free(&setup);
    return STATUS_USAGE;
}

void rig_load(const char *config)
{
    if (rig_try_load(config) != STATUS_OK)
        fail_msg("%s", rig_notes());
}

void rig_command(const char *commands)
{
    simulator_command(rig.simulator, commands);
}

void rig_rescan(void)
{
    pipeline_rescan(&rig.pipeline, &rig.notes);
}

static void check_sample(struct map *seen, const struct scraped_line *sample)
{
    if (map_get(seen, sample->series))
        fail_msg("%s is repeated", sample->series);
    map_put(&latest, seen, sample->series, sample->series);
    if (!strstr(sample->series, "_total{"))
        return;
    double *before = map_get(&highest, sample->series);
    if (!before)
        map_put(&history, &highest, arena_strdup(&history, sample->series),
                before = ARENA_NEW(&history, double));
    if (!(sample->value >= *before))
        fail_msg("%s fell from %.17g to %.17g", sample->series, *before, sample->value);
    *before = sample->value;
}

static void check_preamble(void)
{
    struct rendering fresh = {0};
    exposition_render(rig.frame, (struct reload_state){0}, false, &fresh);
    assert_int_equal(rig.scrape.preamble, fresh.preamble);
    const char *text = buffer_text(&fresh.text); /* the same but for its last few series */
    assert_memory_equal(rig.scrape.text.data, text,
                        (size_t)(strstr(text, "# HELP pmu_exporter_reads_total") - text));
    rendering_free(&fresh);
}

void rig_pass(double seconds)
{
    rig.now += (uint64_t)(seconds * SECOND + 0.25);
    frame_release(rig.frame);
    rig.frame = registry_gather(rig.pipeline.registry);
    exposition_render(rig.frame, (struct reload_state){0}, false, &rig.scrape);
    check_preamble();

    arena_free(&latest);
    memset(&samples, 0, sizeof samples);
    struct map seen = {0};
    const string_list lines = text_split(&latest, buffer_text(&rig.scrape.text), "\n");
    ARRAY_FOR_EACH (line, &lines) {
        if (**line == '#')
            continue;
        char *space = strrchr(*line, ' ');
        *space = '\0';
        const struct scraped_line sample = {*line, strtod(space + 1, NULL)};
        check_sample(&seen, &sample);
        ARRAY_APPEND(&latest, &samples, sample);
    }
}

static bool has_labels(const char *series, const string_list *labels)
{
    ARRAY_FOR_EACH (label, labels) {
        const char *found = strstr(series, *label);
        while (found && found[-1] != '{' && found[-1] != ',')
            found = strstr(found + 1, *label);
        if (!found)
            return false;
    }
    return true;
}

static size_t select_samples(const char *family, const char *labels, double *sum)
{
    string_list wanted = text_split(&latest, labels, " ");
    ARRAY_FOR_EACH (label, &wanted) {
        int name = (int)strcspn(*label, "=");
        *label = arena_printf(&latest, "%.*s=\"%s\"", name, *label, *label + name + 1);
    }
    size_t count = 0;
    *sum = 0;
    ARRAY_FOR_EACH (sample, &samples) {
        if (text_starts_with(sample->series, family) &&
            strcspn(sample->series, "{") == strlen(family) && has_labels(sample->series, &wanted)) {
            count++;
            *sum += sample->value;
        }
    }
    return count;
}

size_t rig_count(const char *family, const char *labels)
{
    double sum;
    return select_samples(family, labels, &sum);
}

double rig_sum(const char *family, const char *labels)
{
    double sum;
    select_samples(family, labels, &sum);
    return sum;
}

double rig_value(const char *family, const char *labels)
{
    double sum;
    size_t count = select_samples(family, labels, &sum);
    if (count != 1)
        fail_msg("%zu samples of %s have %s, in:\n%.6000s", count, family, labels,
                 rig.scrape.text.data);
    return sum;
}

const char *rig_notes(void)
{
    string_list texts = {0};
    ARRAY_FOR_EACH (note, &rig.notes.list)
        ARRAY_APPEND(&test_arena, &texts, note->text);
    return text_join(&test_arena, &texts, "\n");
}
