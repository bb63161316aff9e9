/* A text that is rendered again and again. It may start with a preamble that seldom changes, which
 * is then kept from one time to the next, and so is its compressed form. A zeroed one is empty. */
#pragma once

#include "base/buffer.h"

struct rendering {
    struct buffer text;
    size_t preamble;      /* its length */
    bool kept;            /* the last restart kept the preamble */
    struct buffer inputs; /* all that the preamble depends on, as bytes */
};

/* Cuts the text back to its preamble, if that was made from the same inputs. Otherwise it empties
 * the text and returns false, and the caller writes the preamble and sets its length. A text
 * without a preamble has no inputs. */
bool rendering_restart(struct rendering *rendering, const void *inputs, size_t size);
void rendering_free(struct rendering *rendering);
