#include "targets/cgroup_name.h"

#include "base/buffer.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define REPLACEMENT "\xef\xbf\xbd"
#define HEX "0123456789abcdef"

enum { CONTAINER_ID_LENGTH = 64, UUID_LENGTH = 36, STATIC_POD_HASH_LENGTH = 32 };

const char *cgroup_label(struct arena *arena, const char *path)
{
    struct buffer label = {0};
    while (*path) {
        size_t length = text_utf8_length(path);
        if (!length || iscntrl((unsigned char)*path) || text_starts_with(path, REPLACEMENT)) {
            buffer_printf(&label, REPLACEMENT "%02x", (unsigned char)*path++);
        } else {
            buffer_append(&label, path, length);
            path += length;
        }
    }
    const char *copy = arena_strdup(arena, buffer_text(&label));
    buffer_free(&label);
    return copy;
}

static bool is_unit(const char *name)
{
    static const char *const kinds[] = {".service", ".scope", ".slice",
                                        ".socket",  ".mount", ".swap"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_ends_with(name, kinds[i]))
            return true;
    return false;
}

/* "podUID" under the cgroupfs driver; "kubepods-QOS-podUID.slice", with '_' for '-', under
 * systemd's. */
static const char *pod_uid_in(struct arena *arena, const char *name)
{
    const char *marker = strstr(name, "-pod");
    const char *start = text_starts_with(name, "pod") ? name + 3 : marker ? marker + 4 : "";
    size_t length = strspn(start, HEX "-_");
    if (length != UUID_LENGTH && length != STATIC_POD_HASH_LENGTH)
        return NULL;
    char *uid = arena_strndup(arena, start, length);
    for (char *at = uid; (at = strchr(at, '_'));)
        *at = '-';
    return uid;
}

static const char *container_id_in(struct arena *arena, const char *name)
{
    if (strstr(name, "conmon")) /* CRI-O's and Podman's monitor, beside the container */
        return NULL;
    for (size_t length; *name; name += length ? length : 1)
        if ((length = strspn(name, HEX)) == CONTAINER_ID_LENGTH)
            return arena_strndup(arena, name, length);
    return NULL;
}

struct cgroup_owner cgroup_owner_of(struct arena *arena, const char *path)
{
    struct cgroup_owner owner = {"", "", ""};
    const string_list names = text_split(arena, path, "/");
    ARRAY_FOR_EACH (name, &names) {
        const char *uid = pod_uid_in(arena, *name), *id = container_id_in(arena, *name);
        if (is_unit(*name))
            owner.unit = *name + (**name == '_'); /* systemd shields kernel names with a '_' */
        owner.pod_uid = uid ? uid : owner.pod_uid;
        owner.container_id = id ? id : owner.container_id;
    }
    return owner;
}
