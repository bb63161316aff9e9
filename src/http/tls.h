/* Certificates and handshakes. Each connection is given its certificates as it starts, which is
 * what lets a reload change them. */
#pragma once

#include "config/config.h"

#include <microhttpd.h>

struct tls;

/* The other calls need a result of this one. NULL if TLS cannot be set up. */
struct tls *tls_load(const struct config_server *config, struct error *err);
void tls_free(struct tls *tls);

/* For MHD_OPTION_ARRAY. */
const struct MHD_OptionItem *tls_daemon_options(void);

/* Call before the handshake. While that is under way, *refusal says why it failed, should it get no
 * further; the session is gone by the time a close is reported. Both must outlive the connection.
 */
bool tls_secure(const struct tls *tls, struct MHD_Connection *connection, const char **refusal);

/* Whether both accept the same client certificates. */
bool tls_same_clients(const struct tls *tls, const struct tls *other);
