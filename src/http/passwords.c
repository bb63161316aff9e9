#include "passwords.h"

#include "bcrypt.h"

#include "base/clock.h"
#include "base/text.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REMEMBERED = 128 };
enum { LONGEST_PASSWORD = 4096 }; /* cutting one there changes nothing: bcrypt reads 72 bytes */

struct attempt {
    struct fingerprint fingerprint;
    char password[LONGEST_PASSWORD + 1], hash[64];
    bool known_user;
    uint64_t turn;
};

struct memory {
    struct fingerprint recent[REMEMBERED];
    size_t added;
};

struct passwords {
    struct clients *clients;
    int wake;
    struct memory right, wrong; /* apart, so that guesses cannot push out a success */

    bool checking;
    struct attempt current; /* the thread's, until it is joined */
    bool matches;
    atomic_bool finished;
    pthread_t thread;
};

static bool same_fingerprint(const struct fingerprint *left, const struct fingerprint *right)
{
    return secret_equal(left, sizeof *left, right, sizeof *right);
}

static bool remembers(const struct memory *memory, const struct fingerprint *fingerprint)
{
    bool found = false;
    for (size_t i = 0; i < memory->added && i < REMEMBERED; i++)
        found |= same_fingerprint(&memory->recent[i], fingerprint);
    return found;
}

static void wake_server(const struct passwords *passwords)
{
    if (write(passwords->wake, "", 1) < 0)
        return; /* a full pipe wakes it just as well */
}

static void resume(struct client *client, bool turned_away)
{
    secret_wipe(client->attempt, sizeof *client->attempt);
    free(client->attempt);
    client->attempt = NULL;
    client->turned_away = turned_away;
    client_enter(client, PHASE_REQUESTING);
    MHD_resume_connection(client->connection);
}

struct line {
    struct client *first, *last;
    size_t length;
};

/* Of all the waiting clients, or with a host, of those from there. */
static struct line waiting_line(const struct passwords *passwords, const struct host *host)
{
    struct line line = {0};
    for (size_t i = 0; i < passwords->clients->count; i++) {
        struct client *client = passwords->clients->all[i];
        if (!client->attempt || (host && !text_equal(host->text, client->host.text)))
            continue;
        if (!line.first || client->attempt->turn < line.first->attempt->turn)
            line.first = client;
        if (!line.last || client->attempt->turn > line.last->attempt->turn)
            line.last = client;
        line.length++;
    }
    return line;
}

/* The line may fill half of the connections. Past that, whoever would be last is turned away. */
static bool join_line(struct passwords *passwords, struct client *client, struct attempt *attempt)
{
    const struct line all = waiting_line(passwords, NULL);
    const struct client *ahead = waiting_line(passwords, &client->host).last;
    attempt->turn = 1 + (ahead ? ahead->attempt->turn : passwords->current.turn);
    if (all.last && all.length >= passwords->clients->limit / 2) {
        if (attempt->turn >= all.last->attempt->turn)
            return false;
        resume(all.last, true);
    }
    client->attempt = memcpy(xcalloc(1, sizeof *attempt), attempt, sizeof *attempt);
    client_enter(client, PHASE_WAITING);
    MHD_suspend_connection(client->connection);
    wake_server(passwords);
    return true;
}

enum verdict passwords_check(struct passwords *passwords, struct client *client,
                             const struct secrets *secrets, const char *name, const char *password)
{
    /* An unknown user costs as much as a known one, so that the time does not tell them apart. */
    const struct user *user = secrets_find_user(secrets, name);
    const char *hash = (user ? user : secrets->users.items)->hash;
    const struct fingerprint fingerprint = bcrypt_fingerprint(name, password, user ? hash : "");
    if (remembers(&passwords->right, &fingerprint))
        return VERDICT_ADMITTED;
    if (remembers(&passwords->wrong, &fingerprint))
        return VERDICT_REFUSED;
    if (client->turned_away)
        return VERDICT_BUSY;

    struct attempt attempt = {.fingerprint = fingerprint, .known_user = user};
    snprintf(attempt.password, sizeof attempt.password, "%s", password);
    snprintf(attempt.hash, sizeof attempt.hash, "%s", hash);
    bool joined = join_line(passwords, client, &attempt);
    secret_wipe(&attempt, sizeof attempt);
    return joined ? VERDICT_PENDING : VERDICT_BUSY;
}

static void *check(void *context)
{
    struct passwords *passwords = context;
    struct attempt *attempt = &passwords->current;
    passwords->matches = bcrypt_matches(attempt->password, attempt->hash) && attempt->known_user;
    secret_wipe(attempt->password, sizeof attempt->password);
    passwords->finished = true;
    wake_server(passwords);
    return NULL;
}

static void collect(struct passwords *passwords)
{
    pthread_join(passwords->thread, NULL);
    passwords->checking = false;
    passwords->finished = false;
    const struct fingerprint *fingerprint = &passwords->current.fingerprint;
    struct memory *memory = passwords->matches ? &passwords->right : &passwords->wrong;
    memory->recent[memory->added++ % REMEMBERED] = *fingerprint;

    uint64_t now = clock_now(&monotonic_clock);
    for (size_t i = 0; i < passwords->clients->count; i++) {
        struct client *client = passwords->clients->all[i];
        if (client->attempt && same_fingerprint(&client->attempt->fingerprint, fingerprint))
            resume(client, false);
        else if (client->attempt && now - client->since > HTTP_REQUEST_SECONDS * SECOND)
            resume(client, true);
    }
}

void passwords_advance(struct passwords *passwords)
{
    if (passwords->finished)
        collect(passwords);
    for (struct client *next;
         !passwords->checking && (next = waiting_line(passwords, NULL).first);) {
        passwords->current = *next->attempt;
        passwords->checking = pthread_create(&passwords->thread, NULL, check, passwords) == 0;
        if (!passwords->checking)
            resume(next, true);
    }
}

struct passwords *passwords_new(struct clients *clients, int wake)
{
    struct passwords *passwords = xcalloc(1, sizeof *passwords);
    passwords->clients = clients;
    passwords->wake = wake;
    return passwords;
}

void passwords_free(struct passwords *passwords)
{
    if (!passwords)
        return;
    if (passwords->checking)
        collect(passwords);
    for (struct client *next; (next = waiting_line(passwords, NULL).first);)
        resume(next, true);
    free(passwords);
}
