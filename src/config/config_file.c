/* From a file's bytes to a configuration. */
#include "config/config.h"

#include "sections.h"

#include "base/file.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

static bool has_utf16_bom(const char *bytes, size_t length)
{
    return length >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

/* Half of a surrogate pair becomes U+FFFD. A stray last byte, as `echo >>` leaves, is dropped. */
static bool utf16_to_utf8(const char *bytes, size_t length, struct buffer *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    char *in = (char *)bytes;
    for (size_t left = length - length % 2; left;) {
        size_t room = 2 * left;
        char *out = buffer_reserve(text, room);
        iconv(converter, &in, &left, &out, &room);
        text->length = (size_t)(out - text->data);
        if (left) {
            buffer_puts(text, "\ufffd");
            in += 2;
            left -= 2;
        }
    }
    iconv_close(converter);
    return true;
}

struct config *config_parse(const char *path, const char *bytes, size_t length, struct notes *notes)
{
    struct config *config = config_new(path);
    struct diagnostics diagnostics = {0};
    struct buffer text = {0};
    if (!has_utf16_bom(bytes, length))
        buffer_append(&text, bytes, length);
    else if (!utf16_to_utf8(bytes, length, &text))
        diagnostics_add(&diagnostics, 1,
                        "iconv cannot read UTF-16 here: %s; save the file as UTF-8",
                        strerror(errno));
    const ini_file sections = ini_file_parse(buffer_text(&text), text.length, &diagnostics);
    sections_apply(config, &sections, &diagnostics);
    buffer_free(&text);
    if (!diagnostics_finish(&diagnostics, path, notes)) {
        config_free(config);
        return NULL;
    }
    if (!config->groups.count)
        config_add_built_in_groups(config);
    return config;
}

struct config *config_load(const char *path, struct notes *notes)
{
    if (!path)
        return config_parse("built-in", "", 0, notes);
    struct config *config = NULL;
    struct buffer bytes = {0};
    struct error err;
    if (file_read(path, CONFIG_MAX_BYTES, &bytes, &err))
        config = config_parse(path, bytes.data, bytes.length, notes);
    else
        notes_add(notes, LOG_LEVEL_ERROR, "%s", err.text);
    buffer_free(&bytes);
    return config;
}
