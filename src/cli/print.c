#include "print.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const char *one_line(struct arena *arena, const json_t *string)
{
    string_list words =
        text_split(arena, json_is_string(string) ? json_string_value(string) : "", " \t\r\n");
    return text_printable(arena, text_join(arena, &words, " "));
}

const char *printable_member(struct arena *arena, const json_t *object, const char *key)
{
    return one_line(arena, json_object_get(object, key));
}

string_list printable_items(struct arena *arena, const json_t *object, const char *key)
{
    const json_t *array = json_object_get(object, key);
    string_list texts = {0};
    for (size_t i = 0; i < json_array_size(array); i++)
        ARRAY_APPEND(arena, &texts, one_line(arena, json_array_get(array, i)));
    return texts;
}

const char *printable_list(struct arena *arena, const json_t *object, const char *key)
{
    string_list texts = printable_items(arena, object, key);
    return text_join(arena, &texts, ", ");
}

void print_paragraph(const char *text, int column)
{
    enum { NARROWEST = 24 };
    struct winsize size = {0};
    bool wraps = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > column + NARROWEST;
    size_t room = (size_t)(size.ws_col - column);
    while (wraps && strlen(text) >= room) {
        size_t length = room - 1;
        while (length && text[length] != ' ')
            length--;
        if (!length && !text[length = strcspn(text, " ")])
            break;
        printf("%.*s\n%*s", (int)length, text, column, "");
        text += length + 1;
    }
    puts(text);
}
