/* Checks passwords without holding up the server. bcrypt runs on a thread of its own, for one
 * attempt at a time, while the client's connection is suspended. Hosts take turns, and verdicts are
 * remembered, so a scraper waits once and a guesser delays only itself. */
#pragma once

#include "clients.h"

enum verdict { VERDICT_ADMITTED, VERDICT_REFUSED, VERDICT_BUSY, VERDICT_PENDING };

struct passwords;

/* A byte is written to `wake` whenever passwords_advance has work. */
struct passwords *passwords_new(struct clients *clients, int wake);

/* Resumes every waiting client, as libmicrohttpd demands before it stops. */
void passwords_free(struct passwords *passwords);

/* With VERDICT_PENDING the client is suspended; ask again when its handler is next called. */
enum verdict passwords_check(struct passwords *passwords, struct client *client,
                             const struct secrets *secrets, const char *name, const char *password);

/* Collects a finished check, resumes those that waited for it, and starts the next. */
void passwords_advance(struct passwords *passwords);
