#include "command.h"

#include "base/text.h"

#include <stdio.h>

void command_print_notes(struct notes *notes)
{
    fflush(stdout);
    ARRAY_FOR_EACH (note, &notes->list)
        if (log_enabled(note->level))
            fprintf(stderr, "%s%s\n", note->level == LOG_LEVEL_WARN ? "warning: " : "",
                    text_printable(&notes->arena, note->text));
    notes_free(notes);
}

enum status command_context_load(struct command_context *context,
                                 const struct invocation *invocation)
{
    *context = (struct command_context){0};
    struct notes notes = {0};
    enum status status = setup_load(&context->setup, &invocation->setup, &notes);
    if (status == STATUS_OK)
        context->resolver = resolver_new(context->setup.machine, context->setup.config, &notes);
    command_print_notes(&notes);
    return status == STATUS_OK && !context->resolver ? STATUS_CANNOT : status;
}

void command_context_free(struct command_context *context)
{
    resolver_free(context->resolver);
    setup_free(&context->setup);
    arena_free(&context->arena);
}
