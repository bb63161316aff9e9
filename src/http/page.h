/* The status page: the files of page/, which the build embeds. */
#pragma once

#include "base/buffer.h"

struct page_file {
    const char *path, *type, *text;
};

/* NULL if the URL path is none of the page's. */
const struct page_file *page_find(const char *path);
void page_render(const struct page_file *file, const char *metrics_path, struct buffer *body);
