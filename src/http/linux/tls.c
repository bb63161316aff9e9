#include "../tls.h"

#include "../secrets.h"

#include "base/file.h"
#include "base/text.h"

#include <gnutls/abstract.h>
#include <gnutls/x509.h>
#include <stdlib.h>

enum { LARGEST_FILE = 4 << 20 };

struct tls {
    gnutls_certificate_credentials_t credentials;
    char *client_authorities; /* the file's text, or NULL where any client may connect */
};

static bool read_pem(const char *key, const char *path, struct buffer *pem, struct error *err)
{
    if (file_read(path, LARGEST_FILE, pem, err))
        return true;
    error_prefix(err, "%s ", key);
    return false;
}

static gnutls_datum_t datum_of(struct buffer *pem)
{
    return (gnutls_datum_t){(unsigned char *)buffer_text(pem), (unsigned)pem->length};
}

static bool load_identity(struct tls *tls, const struct config_server *config, struct error *err)
{
    struct buffer chain = {0}, key = {0};
    bool loaded = read_pem("tls_cert_file", config->tls_cert_file, &chain, err) &&
                  read_pem("tls_key_file", config->tls_key_file, &key, err);
    if (loaded) {
        const gnutls_datum_t chain_pem = datum_of(&chain), key_pem = datum_of(&key);
        int result = gnutls_certificate_set_x509_key_mem(tls->credentials, &chain_pem, &key_pem,
                                                         GNUTLS_X509_FMT_PEM);
        loaded = result >= 0 ||
                 FAIL(err, CAUSE_INVALID,
                      "cannot use tls_cert_file %s with tls_key_file %s: %s Name a PEM certificate "
                      "and its own key, without a passphrase",
                      config->tls_cert_file, config->tls_key_file, gnutls_strerror(result));
    }
    buffer_free(&chain);
    secret_free(&key);
    return loaded;
}

static bool load_authorities(struct tls *tls, const char *path, struct error *err)
{
    struct buffer pem = {0};
    bool loaded = read_pem("tls_client_ca_file", path, &pem, err);
    const gnutls_datum_t datum = datum_of(&pem);
    tls->client_authorities = pem.data;
    return loaded &&
           (gnutls_certificate_set_x509_trust_mem(tls->credentials, &datum, GNUTLS_X509_FMT_PEM) >
                0 ||
            FAIL(err, CAUSE_INVALID,
                 "tls_client_ca_file %s holds no certificate; name a CA's PEM file", path));
}

struct tls *tls_load(const struct config_server *config, struct error *err)
{
    struct tls *tls = xcalloc(1, sizeof *tls);
    if (MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        error_set(err, CAUSE_UNSUPPORTED, "this libmicrohttpd has no TLS; install one with GnuTLS");
    else if (gnutls_certificate_allocate_credentials(&tls->credentials) != 0)
        error_set(err, CAUSE_SYSTEM, "GnuTLS cannot be set up");
    else if (load_identity(tls, config, err) &&
             (!config->tls_client_ca_file ||
              load_authorities(tls, config->tls_client_ca_file, err)))
        return tls;
    tls_free(tls);
    return NULL;
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    if (tls->credentials)
        gnutls_certificate_free_credentials(tls->credentials);
    free(tls->client_authorities);
    free(tls);
}

/* libmicrohttpd will not start without a source of certificates. This one fails any handshake
 * that tls_secure did not prepare. */
static int no_certificate(gnutls_session_t session, const gnutls_datum_t *names, int name_count,
                          const gnutls_pk_algorithm_t *algorithms, int algorithm_count,
                          gnutls_pcert_st **chain, unsigned *length, gnutls_privkey_t *key)
{
    (void)session, (void)names, (void)name_count, (void)algorithms, (void)algorithm_count;
    *chain = NULL, *length = 0, *key = NULL;
    return -1;
}

const struct MHD_OptionItem *tls_daemon_options(void)
{
    /* TLS 1.2 and 1.3, with forward secrecy and authenticated ciphers. */
    static char priorities[] = "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA:-DHE-RSA:"
                               "-AES-128-CBC:-AES-256-CBC:%SERVER_PRECEDENCE";
    static const struct MHD_OptionItem options[] = {
        {MHD_OPTION_HTTPS_PRIORITIES, 0, priorities},
        {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)no_certificate},
        {MHD_OPTION_END, 0, NULL},
    };
    return options;
}

/* libmicrohttpd uses the session's user pointer. We use that of the session cache, which is off. */
static void set_refusal(gnutls_session_t session, const char *text)
{
    *(const char **)gnutls_db_get_ptr(session) = text;
}

static int follow_handshake(gnutls_session_t session, unsigned message, unsigned when,
                            unsigned incoming, const gnutls_datum_t *content)
{
    (void)when, (void)content;
    if (message == GNUTLS_HANDSHAKE_CLIENT_HELLO)
        set_refusal(session, "it offered nothing from TLS 1.2 on that is safe");
    else if (message == GNUTLS_HANDSHAKE_CERTIFICATE_PKT)
        set_refusal(session, incoming ? "it showed no certificate, which tls_client_ca_file demands"
                                      : "it gave up; does it trust tls_cert_file?");
    else if (message == GNUTLS_HANDSHAKE_FINISHED && incoming)
        set_refusal(session, NULL);
    return 0;
}

/* libmicrohttpd's own trust option asks for a certificate, but never checks it. */
static int verify_client(gnutls_session_t session)
{
    unsigned char purpose[] = GNUTLS_KP_TLS_WWW_CLIENT;
    gnutls_typed_vdata_st for_clients = {GNUTLS_DT_KEY_PURPOSE_OID, purpose, 0};
    unsigned status;
    if (gnutls_certificate_verify_peers(session, &for_clients, 1, &status) != 0)
        return GNUTLS_E_CERTIFICATE_ERROR;
    if (status & (GNUTLS_CERT_EXPIRED | GNUTLS_CERT_NOT_ACTIVATED))
        set_refusal(session, "its certificate has expired or is not valid yet");
    else if (status & GNUTLS_CERT_PURPOSE_MISMATCH)
        set_refusal(session, "its certificate is not meant for clients");
    else if (status)
        set_refusal(session, "its certificate is not signed by tls_client_ca_file");
    else
        set_refusal(session, "it did not prove that the certificate is its own");
    return status ? GNUTLS_E_CERTIFICATE_ERROR : 0;
}

bool tls_secure(const struct tls *tls, struct MHD_Connection *connection, const char **refusal)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    if (!info)
        return false;
    gnutls_session_t session = info->tls_session;
    gnutls_db_set_ptr(session, (void *)refusal);
    gnutls_handshake_set_hook_function(session, GNUTLS_HANDSHAKE_ANY, GNUTLS_HOOK_PRE,
                                       follow_handshake);
    if (tls->client_authorities) {
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
        gnutls_session_set_verify_function(session, verify_client);
    }
    return gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) == 0;
}

bool tls_same_clients(const struct tls *tls, const struct tls *other)
{
    const char *ours = tls->client_authorities, *theirs = other->client_authorities;
    return ours && theirs ? text_equal(ours, theirs) : ours == theirs;
}
