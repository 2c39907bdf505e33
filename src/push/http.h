/* Posts through libcurl, which is loaded only now. One thread at a time uses a client. */
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "push/credentials.h"

struct http;

enum { HTTP_MOST_POSTS = 16, HTTP_NO_TIMEOUT = -1 };

/* What the user may choose. The files are PEM. All zeros is the default. */
struct http_settings {
    const char *authorities; /* to trust in place of the system's */
    const char *client_certificate, *client_key;
    long timeout_ms; /* for one post */
};

/* Everything is borrowed. */
struct http_options {
    const char *url;
    const char *const *headers; /* whole lines; NULL ends them */
    struct http_settings settings;
    const _Atomic int64_t *deadline_ns; /* monotonic; a post ends within a second of it */
    bool is_direct;                     /* whatever proxy the environment names */
};

enum http_end { HTTP_ANSWERED, HTTP_UNANSWERED, HTTP_UNTRUSTED, HTTP_NO_TUNNEL };

struct http_reply {
    enum http_end end;
    const char *cause; /* if there is no status; never text from outside */
    long status;       /* the proxy's, with HTTP_NO_TUNNEL */
    bool is_html;
    bool is_protobuf;
    int64_t retry_after_ns;
    char text[4096]; /* the start of the body, and a NUL */
    size_t size;
};

/* Appends the URL's host as libcurl reads it, or nothing if the URL is malformed. */
bool http_find_host(const char *url, struct buffer *host, struct error *err);

/* Call it while no other thread uses libcurl. */
struct http *http_new(const struct http_options *options, struct error *err);
void http_free(struct http *http);
DEFINE_AUTO(http);

/* For the posts from now on. */
bool http_set_secrets(struct http *http, const struct credentials *secrets, struct error *err);

struct http_post {
    const struct buffer *body; /* if it is gzipped, it is sent with that encoding */
    struct http_reply reply;
};

/* Makes up to HTTP_MOST_POSTS at the same time, and sets their replies. Follows no redirect. */
void http_post_all(struct http *http, struct http_post *posts, size_t count);
