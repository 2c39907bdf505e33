/* Posts JSON through libcurl, which is loaded only now. One thread at a time uses a client. */
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "push/credentials.h"

struct http;

/* Everything is borrowed. */
struct http_options {
    const char *url;
    const char *authorities;            /* a PEM file to trust in place of the system's, or NULL */
    const _Atomic int64_t *deadline_ns; /* monotonic; a post ends within a second of it */
    bool is_direct;                     /* whatever proxy the environment names */
};

enum http_end { HTTP_ANSWERED, HTTP_UNANSWERED, HTTP_UNTRUSTED, HTTP_NO_TUNNEL };

struct http_reply {
    enum http_end end;
    const char *cause; /* if there is no status; never text from outside */
    long status;       /* the proxy's, with HTTP_NO_TUNNEL */
    bool is_page;      /* HTML */
    int64_t retry_after_ns;
    char text[512]; /* the start of the body */
};

/* Appends the URL's host as libcurl reads it, or nothing if the URL is malformed. */
bool http_find_host(const char *url, struct buffer *host, struct error *err);

/* Call it while no other thread uses libcurl. */
struct http *http_new(const struct http_options *options, struct error *err);
void http_free(struct http *http);
DEFINE_AUTO(http);

/* For the posts from now on. */
bool http_set_secrets(struct http *http, const struct credentials *secrets, struct error *err);

/* Follows no redirect. */
struct http_reply http_post(struct http *http, const struct buffer *body);
