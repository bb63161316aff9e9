#include "cli/cli.h"

#include "arguments.h"
#include "base/text.h"
#include "daemon/daemon.h"

#include <stdio.h>

static enum log_level threshold = LOG_LEVEL_INFO;

void command_print_notes(struct notes *notes)
{
    fflush(stdout);
    ARRAY_FOR_EACH (note, &notes->list)
        if (note->level >= threshold)
            fprintf(stderr, "%s%s\n", note->level == LOG_LEVEL_WARN ? "warning: " : "",
                    text_printable(&notes->arena, note->text));
    notes_free(notes);
}

static int run(enum verb verb, const struct invocation *invocation)
{
    switch (verb) {
    case VERB_CHECK:
        return (int)command_check(invocation);
    case VERB_LIST:
        return (int)command_list(invocation);
    case VERB_DESCRIBE:
        return (int)command_describe(invocation);
    case VERB_DOCTOR:
        return (int)command_doctor(invocation);
    case VERB_STAT:
        return command_stat(invocation);
    default:
        return (int)daemon_run(&invocation->setup, invocation->systemd_socket, invocation->backend);
    }
}

int cli_main(int argc, char **argv, struct backend *(*make_backend)(const char *root))
{
    struct arguments arguments;
    struct error err;
    int status = STATUS_OK;
    if (!arguments_parse(&arguments, argc, argv, &err)) {
        fprintf(stderr, "pmu-exporter: %s\nSee \"pmu-exporter --help\".\n",
                text_printable(&arguments.arena, err.text));
        status = STATUS_USAGE;
    } else if (arguments.help) {
        arguments_print_help(&arguments);
    } else if (arguments.version) {
        puts("pmu-exporter " PMU_VERSION);
    } else {
        threshold = arguments.log_level;
        log_configure(arguments.log_level, arguments.log_format);
        struct backend *backend = make_backend(arguments.invocation.setup.root);
        arguments.invocation.backend = backend;
        status = run(arguments.verb, &arguments.invocation);
        backend->destroy(backend);
    }
    arena_free(&arguments.arena);
    if (fflush(stdout) != 0 && status == STATUS_OK) {
        perror("pmu-exporter: cannot write the output");
        status = STATUS_CANNOT;
    }
    return status;
}
