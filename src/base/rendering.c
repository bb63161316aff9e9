#include "base/rendering.h"

#include <string.h>

bool rendering_restart(struct rendering *rendering, const void *inputs, size_t size)
{
    rendering->kept = size && size == rendering->inputs.length &&
                      memcmp(inputs, rendering->inputs.data, size) == 0;
    if (!rendering->kept) {
        rendering->preamble = rendering->inputs.length = 0;
        buffer_append(&rendering->inputs, inputs, size);
    }
    rendering->text.length = rendering->preamble;
    return rendering->kept;
}

void rendering_free(struct rendering *rendering)
{
    buffer_free(&rendering->text);
    buffer_free(&rendering->inputs);
    *rendering = (struct rendering){0};
}
