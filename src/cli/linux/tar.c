#include "tar.h"

#include <string.h>

enum { BLOCK = 512 };

struct tar_header {
    char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type;
    char link[100], magic[8], rest[247];
};

_Static_assert(sizeof(struct tar_header) == BLOCK, "a header is one block");

static const char zeros[2 * BLOCK];

static void write_member(FILE *archive, const char *name, char type, const char *text, char last)
{
    size_t size = strlen(text) + 1;
    struct tar_header header = {.mode = "0000644",
                                .uid = "0000000",
                                .gid = "0000000",
                                .mtime = "00000000000",
                                .type = type,
                                .magic = "ustar  "};
    memcpy(header.name, name, strnlen(name, sizeof header.name));
    snprintf(header.size, sizeof header.size, "%011o", (unsigned)size);
    memset(header.checksum, ' ', sizeof header.checksum);
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof header; i++)
        sum += ((const unsigned char *)&header)[i];
    snprintf(header.checksum, sizeof header.checksum - 1, "%06o", sum & 0777777);

    fwrite(&header, sizeof header, 1, archive);
    fputs(text, archive);
    fputc(last, archive);
    fwrite(zeros, 1, (BLOCK - size % BLOCK) % BLOCK, archive);
}

void tar_add(FILE *archive, const char *path, const char *text)
{
    if (strlen(path) >= sizeof((struct tar_header *)NULL)->name) /* GNU's way with long names */
        write_member(archive, "././@LongLink", 'L', path, '\0');
    write_member(archive, path, '0', text, '\n');
}

void tar_finish(FILE *archive)
{
    fwrite(zeros, sizeof zeros, 1, archive);
}
