#include "push/response.h"

#include "base/text.h"

static const struct wording {
    const char *cause, *hint;
    bool quotes; /* the reply's text may help */
} WORDINGS[VERDICT_COUNT] = {
    [VERDICT_REFUSED] = {"it refuses a request", "check its limits", true},
    [VERDICT_OUT_OF_TIME] = {"a profile is older or newer than it accepts",
                             "check both clocks, or raise its reject_older_than"},
    [VERDICT_BUSY] = {"it is busy or failing", "if that lasts, check its log and limits", true},
    [VERDICT_UNREACHABLE] = {"it does not answer",
                             "check the URL, any proxy, and that the server runs"},
    [VERDICT_UNTRUSTED] = {"its certificate cannot be verified",
                           "check the host's name, or name the authority with --push-ca FILE"},
    [VERDICT_UNAUTHORIZED] = {"it denies access", "check the credentials and the tenant"},
    [VERDICT_BARRED] = {"the proxy does not pass them on",
                        "check https_proxy, http_proxy and no_proxy"},
    [VERDICT_REDIRECTED] = {"it redirects, which is never followed", "give --push the final URL"},
    [VERDICT_MISDIRECTED] = {"it does not answer as Pyroscope does", "check the URL"},
};

static enum verdict verdict_of_client_error(const struct http_reply *reply)
{
    switch (reply->status) {
    case 400: /* also what a TLS port says to plain HTTP, in text or in a page */
        if (reply->text[0] != '{')
            return VERDICT_MISDIRECTED;
        return strstr(reply->text, "ingestion window") ? VERDICT_OUT_OF_TIME : VERDICT_REFUSED;
    case 413:
    case 422:
        return VERDICT_REFUSED;
    case 401:
    case 403:
        return VERDICT_UNAUTHORIZED;
    case 407:
        return VERDICT_BARRED;
    case 408:
    case 409:
    case 429:
    case 499:
        return VERDICT_BUSY;
    default:
        return VERDICT_MISDIRECTED;
    }
}

enum verdict response_verdict(const struct http_reply *reply)
{
    if (reply->end == HTTP_NO_TUNNEL)
        return VERDICT_BARRED;
    if (reply->end != HTTP_ANSWERED)
        return reply->end == HTTP_UNTRUSTED ? VERDICT_UNTRUSTED : VERDICT_UNREACHABLE;
    switch (reply->status / 100) {
    case 2: /* a page is some other server's, or a proxy's form for logging in */
        return reply->is_page ? VERDICT_MISDIRECTED : VERDICT_ACCEPTED;
    case 3:
        return VERDICT_REDIRECTED;
    case 4:
        return verdict_of_client_error(reply);
    default:
        return VERDICT_BUSY;
    }
}

/* A server may echo a secret in any spelling, so its text is shown only where none was sent. */
static void quote(const struct http_reply *reply, const struct credentials *secrets,
                  struct buffer *to)
{
    char *const *values = secrets->values;
    if (values[SECRET_USER] || values[SECRET_TOKEN] || values[SECRET_TENANT]) {
        buffer_put_text(to, ", with a text that may repeat a secret");
        return;
    }
    buffer_put_text(to, ": ");
    buffer_put(to, reply->text, strcspn(reply->text, "\r\n"));
}

void response_explain(const struct http_reply *reply, const struct credentials *secrets,
                      struct buffer *to)
{
    const struct wording *wording = &WORDINGS[response_verdict(reply)];
    if (!reply->cause)
        buffer_printf(to, "%s (HTTP %ld", wording->cause, reply->status);
    else
        buffer_printf(to, "%s (%s", wording->cause, reply->cause);
    if (wording->quotes && *reply->text && !reply->is_page)
        quote(reply, secrets, to);
    buffer_printf(to, "); %s", wording->hint);
}
