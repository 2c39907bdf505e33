/* What a server's reply means for a request, and how to say it. */
#pragma once

#include "push/http.h"

enum verdict {
    VERDICT_ACCEPTED,
    /* The request will never pass. */
    VERDICT_REFUSED,
    VERDICT_OUT_OF_TIME,
    /* It may pass later. */
    VERDICT_BUSY,
    VERDICT_UNREACHABLE,
    VERDICT_UNTRUSTED,
    VERDICT_UNAUTHORIZED,
    VERDICT_BARRED,
    VERDICT_REDIRECTED,
    VERDICT_MISDIRECTED,
    VERDICT_COUNT
};

enum verdict response_verdict(const struct http_reply *reply);

static inline bool verdict_is_final(enum verdict verdict)
{
    return verdict < VERDICT_BUSY;
}

/* Appends "cause; cure" for a reply that is no acceptance, with nothing of the secrets in it. */
void response_explain(const struct http_reply *reply, const struct credentials *secrets,
                      struct buffer *to);
