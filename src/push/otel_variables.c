#include "push/otel_variables.h"

#include <strings.h>

#include "base/text.h"
#include "format/common/lines.h"

#define GENERAL "OTEL_EXPORTER_OTLP_"
#define OF_PROFILES GENERAL "PROFILES_"
#define SETTING(name) choose(OF_PROFILES name, GENERAL name)
#define USUAL_ENDPOINT "http://localhost:4318"

enum { MOST_TIMEOUT_DIGITS = 9 };

struct variable {
    const char *name;
    const char *value; /* NULL if it is unset */
};

static struct variable variable(const char *name)
{
    const char *value = getenv(name);
    return (struct variable){name, value && *value ? value : NULL};
}

static struct variable choose(const char *first, const char *second)
{
    return variable(variable(first).value ? first : second);
}

static bool is_word(struct variable setting, const char *word)
{
    return setting.value && strcasecmp(setting.value, word) == 0;
}

bool otel_read_endpoint(struct server_url *address, struct error *err)
{
    const struct variable protocol = SETTING("PROTOCOL"), endpoint = SETTING("ENDPOINT");
    if (protocol.value && !is_word(protocol, "http/protobuf"))
        return fail_usage(err,
                          "%s names a protocol that Cairn lacks; set " OF_PROFILES
                          "PROTOCOL=http/protobuf, with an endpoint for that",
                          protocol.name);
    const char *url = endpoint.value ? endpoint.value : USUAL_ENDPOINT;
    bool is_whole = text_starts_with(endpoint.name, OF_PROFILES);
    return (is_whole ? server_url_parse_whole : server_url_parse)(address, url, PROTOCOL_OTLP,
                                                                  err) ||
           fail_in(err, "%s", endpoint.name);
}

static bool read_timeout(struct http_settings *settings, struct error *err)
{
    const struct variable timeout = SETTING("TIMEOUT");
    if (!timeout.value)
        return true;
    size_t digits = strspn(timeout.value, DIGITS);
    if (timeout.value[digits] || digits > MOST_TIMEOUT_DIGITS)
        return fail_usage(err, "%s is not a number of milliseconds; write one such as 10000",
                          timeout.name);
    long milliseconds = strtol(timeout.value, NULL, 10);
    settings->timeout_ms = milliseconds ? milliseconds : HTTP_NO_TIMEOUT;
    return true;
}

bool otel_read_settings(struct http_settings *settings, struct credentials *secrets,
                        bool *is_uncompressed, struct error *err)
{
    const struct variable compression = SETTING("COMPRESSION");
    *is_uncompressed = is_word(compression, "none");
    if (compression.value && !*is_uncompressed && !is_word(compression, "gzip"))
        return fail_usage(err, "%s is neither gzip nor none; choose one of them", compression.name);
    if (!settings->authorities)
        settings->authorities = SETTING("CERTIFICATE").value;
    settings->client_certificate = SETTING("CLIENT_CERTIFICATE").value;
    settings->client_key = SETTING("CLIENT_KEY").value;
    return read_timeout(settings, err) &&
           credentials_set(secrets, SECRET_HEADERS, SETTING("HEADERS").value, err);
}

bool otel_read_resource(struct labels *labels, struct error *err)
{
    const struct variable service = variable("OTEL_SERVICE_NAME");
    if (service.value && !labels_set_default(labels, LABEL_SERVICE, service.value, err))
        return fail_in(err, "%s", service.name);
    const struct variable attributes = variable("OTEL_RESOURCE_ATTRIBUTES");
    SCOPED(pairs) pairs = {0};
    if (attributes.value && !pairs_parse(&pairs, attributes.name, attributes.value, err))
        return false;
    for (size_t i = pairs.list.count; i--;) /* of two values, the later counts */
        if (!labels_set_default(labels, pairs.list.items[i].key, pairs.list.items[i].value, err))
            return fail_in(err, "%s", attributes.name);
    return true;
}
