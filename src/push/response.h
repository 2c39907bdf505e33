/* Classifies a server's reply, and words it for the user. A request is dropped only when the server
 * calls it bad; after any other failure it stays queued. */
#pragma once

#include "push/http.h"
#include "push/url.h"

enum verdict {
    VERDICT_ACCEPTED,
    /* The request will never pass. */
    VERDICT_REFUSED,
    VERDICT_OUTSIDE_TIME_WINDOW,
    VERDICT_PARTLY_REFUSED,
    /* It may pass later. */
    VERDICT_BUSY,
    VERDICT_UNREACHABLE,
    VERDICT_UNTRUSTED,
    VERDICT_UNAUTHORIZED,
    VERDICT_PROXY_REFUSED,
    VERDICT_REDIRECTED,
    VERDICT_MISDIRECTED,
    VERDICT_COUNT
};

/* Leaves the reply's text readable, where it was a protocol buffer. */
enum verdict response_classify(struct http_reply *reply, enum protocol protocol);

static inline bool verdict_is_final(enum verdict verdict)
{
    return verdict < VERDICT_BUSY;
}

/* Appends "cause; hint" for a reply that is no acceptance, with nothing of the secrets in it. */
void response_explain(const struct http_reply *reply, enum verdict verdict,
                      const struct credentials *secrets, struct buffer *to);
