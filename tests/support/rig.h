/* The whole pipeline on a made-up machine, the simulator and a clock that moves only when told. */
#pragma once

#include "base/rendering.h"
#include "daemon/pipeline.h"
#include "support/check.h"
#include "support/simulator.h"

struct rig {
    const char *root;
    struct backend *simulator;
    struct pipeline pipeline;
    size_t descriptor_limit; /* may be set before rig_load */
    uint64_t now;
    struct notes notes;        /* everything said so far */
    const struct frame *frame; /* behind the last scrape */
    struct rendering scrape;
};

extern struct rig rig;

/* `machine` is a name from machines.py. `options`, if not NULL, are keyword arguments of its
 * write(), and give the test a tree of its own. */
void rig_begin(const char *machine, const char *options, const char *scenario);

/* On a tree that is there already. */
void rig_begin_at(const char *root, const char *scenario);

int rig_end(void **state);
#define RIG_TEST(name) cmocka_unit_test_teardown(name, rig_end)

/* Writes the test's own tree again, as hotplug would. */
void rig_rewrite(const char *machine, const char *options);

/* Start-up, and after that a reload. */
enum status rig_try_load(const char *config);
void rig_load(const char *config);

void rig_command(const char *commands);
void rig_rescan(void);

/* Lets time pass, then scrapes. Fails the test if a counter fell, a series is repeated, or the
 * preamble that was kept is out of date. */
void rig_pass(double seconds);

/* Over the last scrape's samples of a family that have all of these labels, written as "a=1 b=x".
 */
size_t rig_count(const char *family, const char *labels);
double rig_sum(const char *family, const char *labels);

/* The one such sample. */
double rig_value(const char *family, const char *labels);

/* All notes, one to a line. */
const char *rig_notes(void);
