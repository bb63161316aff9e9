#include "settings.h"

#include <stdlib.h>

static bool load_tls(struct http_settings *settings, const struct config_server *config,
                     struct error *err)
{
    if (!config->tls_cert_file && !config->tls_key_file && !config->tls_client_ca_file)
        return true;
    if (!config->tls_cert_file || !config->tls_key_file)
        return FAIL(err, CAUSE_INVALID, "TLS needs both tls_cert_file and tls_key_file");
    settings->tls = tls_load(config, err);
    return settings->tls;
}

struct http_settings *http_settings_load(const struct config_server *config, struct error *err)
{
    struct http_settings *settings = settings_hold(xcalloc(1, sizeof *settings));
    settings->metrics_path = xstrdup(config->metrics_path);
    if (config_check_metrics_path(config->metrics_path, err) && load_tls(settings, config, err) &&
        (!config->token_file || secrets_load_token(&settings->secrets, config->token_file, err)) &&
        (!config->users_file || secrets_load_users(&settings->secrets, config->users_file, err)))
        return settings;
    http_settings_free(settings);
    return NULL;
}

struct http_settings *settings_hold(struct http_settings *settings)
{
    settings->holders++;
    return settings;
}

void http_settings_free(struct http_settings *settings)
{
    if (!settings || --settings->holders)
        return;
    free(settings->metrics_path);
    tls_free(settings->tls);
    secrets_free(&settings->secrets);
    free(settings);
}
