#include "push/address.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/text.h"

#define ROUTE "/push.v1.PusherService/Push"

void address_fini(struct address *address)
{
    free(TAKE(address->url));
    free(TAKE(address->origin));
}

/* NULL unless the scheme is one of the two. */
static const char *host_of(const char *url)
{
    bool is_http = text_starts_with(url, "http://") || text_starts_with(url, "https://");
    return is_http ? strchr(url, '/') + strlen("//") : NULL;
}

/* True without one too. */
static bool has_good_port(const char *host)
{
    const char *port = host + strcspn(host, *host == '[' ? "]/" : ":/");
    port += *port == ']';
    if (*port != ':')
        return strchr("/", *port);
    size_t digits = strspn(++port, "0123456789");
    unsigned long number = strtoul(port, NULL, 10);
    return digits && strchr("/", port[digits]) && number && number <= UINT16_MAX;
}

static bool is_url(const char *text)
{
    const char *host = host_of(text);
    if (!host || strchr(":/", *host) || !has_good_port(host))
        return false;
    for (const char *next = text; *next; next++)
        if ((unsigned char)*next <= ' ' || *next == '\x7f')
            return false;
    return true;
}

bool address_parse(struct address *address, const char *text, struct error *err)
{
    /* Every user sees a command line, and a recording of the whole machine would store it. */
    if (strpbrk(text, "@?#"))
        return fail_usage(err, "a password or a query in the URL would show in `ps`; set "
                               "CAIRN_PUSH_USER and CAIRN_PUSH_PASSWORD, or CAIRN_PUSH_TOKEN");
    if (!is_url(text))
        return fail_usage(err, "not a server's URL; write one such as http://localhost:4040");
    address_fini(address);
    SCOPED(buffer) url = {0};
    size_t length = strlen(text);
    while (text[length - 1] == '/')
        length--;
    buffer_put(&url, text, length);
    if (!text_ends_with(buffer_text(&url), ROUTE))
        buffer_put_text(&url, ROUTE);
    address->url = strdup(buffer_text(&url));
    address->origin = strndup(text, (size_t)(strchrnul(host_of(text), '/') - text));
    return (!url.failed && address->url && address->origin) || fail_memory(err);
}

bool address_is_encrypted(const struct address *address)
{
    return text_starts_with(address->url, "https:");
}

bool address_is_loopback(const struct address *address)
{
    const char *host = host_of(address->url);
    return text_starts_with(host, "localhost:") || text_starts_with(host, "localhost/") ||
           text_starts_with(host, "[::1]") ||
           (text_starts_with(host, "127.") && host[strspn(host, "0123456789.:")] == '/');
}
