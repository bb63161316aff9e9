/* Checks passwords without holding up the server. bcrypt runs on a thread of its own, for one
 * attempt at a time, while the client's connection is suspended. Hosts take turns, and results are
 * cached, so a scraper waits only once, and a host that guesses delays only itself. */
#pragma once

#include "clients.h"

enum auth_result { AUTH_ACCEPTED, AUTH_REFUSED, AUTH_BUSY, AUTH_PENDING };

struct password_checker;

/* A byte is written to `wake` whenever passwords_advance has work. */
struct password_checker *passwords_new(struct clients *clients, int wake);

/* Resumes every waiting client, as libmicrohttpd demands before it stops. */
void passwords_free(struct password_checker *checker);

/* With AUTH_PENDING the client is suspended; ask again when its handler is next called. */
enum auth_result passwords_check(struct password_checker *checker, struct client *client,
                                 const struct secrets *secrets, const char *name,
                                 const char *password);

/* Collects a finished check, resumes those that waited for it, and starts the next. */
void passwords_advance(struct password_checker *checker);
