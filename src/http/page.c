#include "page.h"

#include "base/text.h"

#include <string.h>

#define SCRIPT "text/javascript; charset=utf-8"

extern const unsigned char page_status_html[], page_status_css[], page_status_svg[],
    page_status_js[], page_status_chart_js[], page_status_parts_js[], page_status_rates_js[];

static const struct page_file files[] = {
    {"/", "text/html; charset=utf-8", (const char *)page_status_html},
    {"/status.css", "text/css; charset=utf-8", (const char *)page_status_css},
    {"/status.svg", "image/svg+xml", (const char *)page_status_svg},
    {"/status.js", SCRIPT, (const char *)page_status_js},
    {"/status.chart.js", SCRIPT, (const char *)page_status_chart_js},
    {"/status.parts.js", SCRIPT, (const char *)page_status_parts_js},
    {"/status.rates.js", SCRIPT, (const char *)page_status_rates_js},
};

const struct page_file *page_find(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (text_equal(files[i].path, path))
            return &files[i];
    return NULL;
}

/* A metrics path holds nothing that HTML would need escaped. */
void page_render(const struct page_file *file, const char *metrics_path, struct buffer *body)
{
    static const char mark[] = "{{metrics_path}}";
    const char *rest = file->text;
    for (const char *found; (found = strstr(rest, mark)); rest = found + strlen(mark)) {
        buffer_append(body, rest, (size_t)(found - rest));
        buffer_puts(body, metrics_path);
    }
    buffer_puts(body, rest);
}
