#include "push/url.h"

#include <arpa/inet.h>

#include "base/text.h"
#include "format/otlp/otlp_encoder.h"
#include "push/http.h"

static const char *const ROUTES[] = {
    [PROTOCOL_PYROSCOPE] = "/push.v1.PusherService/Push",
    [PROTOCOL_OTLP] = OTLP_ROUTE,
};

void server_url_fini(struct server_url *address)
{
    free(TAKE(address->url));
    free(TAKE(address->origin));
}

static bool is_loopback(const char *host)
{
    uint8_t bytes[4];
    return text_equal(host, "localhost") || text_equal(host, "[::1]") ||
           (inet_pton(AF_INET, host, bytes) == 1 && bytes[0] == IN_LOOPBACKNET);
}

bool server_url_parse_whole(struct server_url *address, const char *text, enum protocol protocol,
                            struct error *err)
{
    /* Every user sees a command line, and a recording of the whole machine would store it. */
    if (strpbrk(text, "@?#"))
        return fail_usage(err, "a password or a query in the URL would show in `ps`; set "
                               "CAIRN_PUSH_USER and CAIRN_PUSH_PASSWORD, or CAIRN_PUSH_TOKEN");
    server_url_fini(address);
    address->protocol = protocol;
    address->is_encrypted = text_starts_with(text, "https://");
    size_t length = address->is_encrypted ? strlen("https://") : strlen("http://");
    SCOPED(buffer) host = {0};
    if ((address->is_encrypted || text_starts_with(text, "http://")) && text[length] != '/') {
        if (!(address->origin = strndup(text, length + strcspn(text + length, "/"))))
            return fail_memory(err);
        if (!http_find_host(text, &host, err))
            return false;
    }
    /* libcurl would overlook a third slash, and an empty or zero port. */
    const char *port = host.size ? strrchr(address->origin, ':') + 1 : "";
    if (!port[strspn(port, "0")])
        return fail_usage(err, "not a server's URL; write one such as http://localhost:4040");
    address->is_loopback = is_loopback(buffer_text(&host));
    return (address->url = strdup(text)) || fail_memory(err);
}

static size_t length_before_slashes(const char *text)
{
    size_t length = strlen(text);
    while (length && text[length - 1] == '/')
        length--;
    return length;
}

static bool has_route(const char *text, enum protocol protocol)
{
    size_t length = length_before_slashes(text), route = strlen(ROUTES[protocol]);
    return length >= route && text_starts_with(text + length - route, ROUTES[protocol]);
}

enum protocol protocol_of_url(const char *text)
{
    return has_route(text, PROTOCOL_OTLP) ? PROTOCOL_OTLP : PROTOCOL_PYROSCOPE;
}

bool server_url_parse(struct server_url *address, const char *text, enum protocol protocol,
                      struct error *err)
{
    if (!server_url_parse_whole(address, text, protocol, err))
        return false;
    /* As typed and not normalized, since its hash names the queue that an earlier run has left. */
    SCOPED(buffer) url = {0};
    buffer_put(&url, text, length_before_slashes(text));
    if (!has_route(text, protocol))
        buffer_put_text(&url, ROUTES[protocol]);
    free(TAKE(address->url));
    const char *whole = buffer_text(&url);
    return (!url.failed && (address->url = strdup(whole))) || fail_memory(err);
}
