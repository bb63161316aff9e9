/* Stands in for libFuzzer: runs the target once on each file named. */
#include "base/file.h"
#include "fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        struct buffer content = {0};
        struct error err;
        fprintf(stderr, "%s\n", argv[i]);
        REQUIRE(file_read(argv[i], 1 << 20, &content, &err));
        LLVMFuzzerTestOneInput((const uint8_t *)buffer_text(&content), content.length);
        buffer_free(&content);
    }
    return 0;
}
