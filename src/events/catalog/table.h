/* The steps of catalog_load: folders and mapfiles, then files, then entries. */
#pragma once

#include "catalog.h"

#include <jansson.h>

enum { TABLE_LIMIT = 64 << 20 };

/* One file being read. */
struct table_file {
    struct catalog *catalog;
    struct notes *notes;
    const pmu_list *cores; /* all of the machine's */
    pmu_list served;       /* the PMUs of an entry that names none itself */
    const char *path;
    unsigned line;    /* of the entry at hand */
    size_t entries;   /* events and metrics seen, for whatever PMU */
    json_t *standard; /* Arm's common entries by lower-case name, once an entry has needed them */
};

typedef void entry_visitor(struct table_file *table, json_t *entry);

/* Visits each entry of table->path, holding one in memory at a time. False, with an error in the
 * notes, if the file cannot be read or is damaged. */
bool table_read(struct table_file *table, entry_visitor *visit);

/* Adds an event or a metric. An odd entry gets a warning, or fails when it is used. */
void entry_add(struct table_file *table, json_t *entry);

/* A string field, or NULL. */
const char *entry_text(const json_t *entry, const char *key);

/* An event's fields as terms: "event=0xd1,umask=0x20". */
bool entry_terms(struct arena *arena, const json_t *entry, bool core, const char **terms,
                 struct error *err);

/* Whether it names a filter register, and leaves its value to the user. */
bool entry_needs_filter(const json_t *entry);

/* The core PMU for a hybrid table's "cpu_core" or "cpu_atom", or NULL. */
const struct pmu *cores_find_role(const pmu_list *cores, const char *role);

/* A file or folder of tables, and the core PMUs that a mapfile gives it to. */
struct mapfile_row {
    const char *path;
    pmu_list cores;
    bool optional; /* partial copies of Intel's repository often lack it */
};

typedef ARRAY(struct mapfile_row) mapfile_rows;

/* Appends the rows of FOLDER/mapfile.csv, Intel's or Linux's, that are for these cores. */
bool mapfile_read(struct arena *arena, const char *folder, const pmu_list *cores,
                  mapfile_rows *rows, struct error *err);
bool mapfile_rows_serve(const mapfile_rows *rows, const struct pmu *core);
