/* A text that is rendered again and again. It may start with a preamble that seldom changes, which
 * is then kept from one time to the next, and so is its compressed form. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

#define NO_PREAMBLE 0

struct rendering {
    struct buffer text;
    size_t preamble;  /* its length */
    uint64_t edition; /* preambles of one edition have the same bytes; or NO_PREAMBLE */
};

/* Cuts the text back to its preamble, if that is of this edition. Otherwise it empties the text and
 * returns false, and the caller writes any preamble and sets its length. */
static inline bool rendering_restart(struct rendering *rendering, uint64_t edition)
{
    bool kept = rendering->edition == edition;
    rendering->text.length = rendering->preamble = kept ? rendering->preamble : 0;
    rendering->edition = edition;
    return kept;
}

static inline void rendering_free(struct rendering *rendering)
{
    buffer_free(&rendering->text);
    *rendering = (struct rendering){0};
}
