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
