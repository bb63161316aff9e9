/* The open connections: what each is doing, how long it may take, and which goes when they are too
 * many. libmicrohttpd's own timeout would spare a client that trickles. */
#pragma once

#include "listeners.h"
#include "settings.h"

enum phase {
    PHASE_REQUESTING, /* the handshake and the request are arriving */
    PHASE_WAITING,    /* suspended until its password is checked */
    PHASE_RESPONDING,
    PHASE_IDLE,
    PHASE_CLOSING,
    PHASE_COUNT,
};

struct client {
    struct MHD_Connection *connection;
    int socket;
    enum phase phase;
    struct host host;
    struct http_settings *settings; /* those of its handshake */
    const char *tls_refusal;
    uint64_t opened, since; /* `since` is when the phase began */
    size_t response_bytes;
    struct attempt *attempt; /* while it is waiting */
    bool turned_away;        /* it waited in vain */
};

struct clients {
    struct client *all[HTTP_MAX_CONNECTIONS];
    size_t count, limit;
};

struct client *clients_add(struct clients *clients, struct MHD_Connection *connection,
                           struct http_settings *settings);
void clients_remove(struct clients *clients, struct client *client);

struct client *client_of(struct MHD_Connection *connection);
void client_enter(struct client *client, enum phase phase);

/* Cuts the connection. libmicrohttpd notices on its next run. */
void client_drop(struct client *client);

/* Drops the clients whose time is up. Returns the next deadline, or UINT64_MAX. */
uint64_t clients_expire(struct clients *clients, uint64_t now);

/* Drops one client for a newcomer, if one has had its chance. Returns when to try again. */
uint64_t clients_make_room(struct clients *clients, uint64_t now);

/* Drops the slowest readers while the responses on their way hold too much memory. */
void clients_limit_memory(struct clients *clients);
