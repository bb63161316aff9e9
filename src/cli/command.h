/* What the commands share. */
#pragma once

#include "daemon/setup.h"
#include "platform/backend.h"

struct invocation {
    struct setup_options setup;
    struct backend *backend;
    bool json, systemd_socket, syntax_only;
    const char *record_file;
    string_list events, presets, metrics; /* for `stat` */
    uint64_t interval, count;
    char **arguments; /* what is left after the flags, ending with NULL */
};

enum status command_check(const struct invocation *invocation);
enum status command_list(const struct invocation *invocation);
enum status command_describe(const struct invocation *invocation);
enum status command_doctor(const struct invocation *invocation);
int command_stat(const struct invocation *invocation);

/* Prints the notes on stderr, for a person, and empties them. */
void command_print_notes(struct notes *notes);
