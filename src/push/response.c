#include "push/response.h"

#include <otlp.pb-c.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/text.h"

enum { LONGEST_QUOTE = 512 };

static const struct wording {
    const char *cause, *hint;
    bool quotes; /* the reply's text may help */
} WORDINGS[VERDICT_COUNT] = {
    [VERDICT_REFUSED] = {"it refuses a request", "check its limits", true},
    [VERDICT_OUTSIDE_TIME_WINDOW] = {"a profile is older or newer than it accepts",
                                     "check both clocks, or raise its reject_older_than"},
    [VERDICT_PARTLY_REFUSED] = {"it takes only part of a request", "check its limits", true},
    [VERDICT_BUSY] = {"it is busy or failing", "if that lasts, check its log and limits", true},
    [VERDICT_UNREACHABLE] = {"it does not answer",
                             "check the URL, any proxy, and that the server runs"},
    [VERDICT_UNTRUSTED] = {"its certificate cannot be verified",
                           "check the host's name, or name the authority with --push-ca FILE"},
    [VERDICT_UNAUTHORIZED] = {"it denies access", "check the credentials and the tenant"},
    [VERDICT_PROXY_REFUSED] = {"the proxy does not pass them on",
                               "check https_proxy, http_proxy and no_proxy"},
    [VERDICT_REDIRECTED] = {"it redirects, which is never followed", "give --push the final URL"},
    [VERDICT_MISDIRECTED] = {"it does not answer as the protocol says",
                             "check the URL and --push-protocol"},
};

static void replace_text(struct http_reply *reply, const char *text)
{
    snprintf(reply->text, sizeof reply->text, "%s", text);
}

/* Leaves the message of an OTLP reply as its text. Gives the number of profiles that it rejects. */
static int64_t unpack(struct http_reply *reply)
{
    bool is_success = reply->status / 100 == 2;
    ProtobufCMessage *message = protobuf_c_message_unpack(
        is_success ? &otlp__response__descriptor : &otlp__status__descriptor, NULL, reply->size,
        (const uint8_t *)reply->text);
    const Otlp__PartialSuccess *partial =
        message && is_success ? ((Otlp__Response *)message)->partial_success : NULL;
    int64_t rejected = partial ? partial->rejected_profiles : 0;
    if (message && !is_success)
        replace_text(reply, ((Otlp__Status *)message)->message);
    else
        replace_text(reply, partial ? partial->message : "");
    protobuf_c_message_free_unpacked(message, NULL);
    return rejected;
}

/* 400 is also what a TLS port says to plain HTTP, in text or in a page. Pyroscope's own refusals
 * are JSON, but plain text on its route for OTLP. */
static bool is_servers_own(const struct http_reply *reply, enum protocol protocol)
{
    if (protocol == PROTOCOL_PYROSCOPE)
        return reply->text[0] == '{';
    return reply->is_protobuf || (!reply->is_html && !strstr(reply->text, "HTTPS"));
}

static enum verdict verdict_of_client_error(const struct http_reply *reply, enum protocol protocol)
{
    switch (reply->status) {
    case 400:
        if (!is_servers_own(reply, protocol))
            return VERDICT_MISDIRECTED;
        return strstr(reply->text, "ingestion window") ? VERDICT_OUTSIDE_TIME_WINDOW
                                                       : VERDICT_REFUSED;
    case 413:
    case 422:
        return VERDICT_REFUSED;
    case 401:
    case 403:
        return VERDICT_UNAUTHORIZED;
    case 407:
        return VERDICT_PROXY_REFUSED;
    case 408:
    case 409:
    case 429:
    case 499:
        return VERDICT_BUSY;
    default:
        return VERDICT_MISDIRECTED;
    }
}

enum verdict response_classify(struct http_reply *reply, enum protocol protocol)
{
    if (reply->end == HTTP_NO_TUNNEL)
        return VERDICT_PROXY_REFUSED;
    if (reply->end != HTTP_ANSWERED)
        return reply->end == HTTP_UNTRUSTED ? VERDICT_UNTRUSTED : VERDICT_UNREACHABLE;
    int64_t rejected = reply->is_protobuf ? unpack(reply) : 0;
    switch (reply->status / 100) {
    case 2: /* a page is some other server's, or a proxy's form for logging in */
        if (reply->is_html)
            return VERDICT_MISDIRECTED;
        return rejected > 0 ? VERDICT_PARTLY_REFUSED : VERDICT_ACCEPTED;
    case 3:
        return VERDICT_REDIRECTED;
    case 4:
        return verdict_of_client_error(reply, protocol);
    default: /* a Collector's own 500 is for good, and some of its exporters may have the data */
        return reply->status == 500 && reply->is_protobuf ? VERDICT_REFUSED : VERDICT_BUSY;
    }
}

/* A server may echo a secret in any spelling, so its text is shown only where none was sent. */
static void quote(const struct http_reply *reply, const struct credentials *secrets,
                  struct buffer *to)
{
    for (enum secret i = 0; i < SECRET_COUNT; i++) {
        if (secrets->values[i]) {
            buffer_put_text(to, ", with a text that may repeat a secret");
            return;
        }
    }
    buffer_put_text(to, ": ");
    buffer_put(to, reply->text, MIN(strcspn(reply->text, "\r\n"), (size_t)LONGEST_QUOTE));
}

void response_explain(const struct http_reply *reply, enum verdict verdict,
                      const struct credentials *secrets, struct buffer *to)
{
    const struct wording *wording = &WORDINGS[verdict];
    if (!reply->cause)
        buffer_printf(to, "%s (HTTP %ld", wording->cause, reply->status);
    else
        buffer_printf(to, "%s (%s", wording->cause, reply->cause);
    if (wording->quotes && *reply->text && !reply->is_html)
        quote(reply, secrets, to);
    buffer_printf(to, "); %s", wording->hint);
}
