#include "push/http.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include "base/cursor.h"
#include "base/text.h"
#include "os/clock.h"

enum { CONNECT_SECONDS = 10, POST_MS = 60000, POLL_MS = 1000 };

#define GZIP_MAGIC "\x1f\x8b"

struct http {
    struct http_options options;
    bool is_initialized;
    CURLM *multi; /* it keeps the connections */
    CURL *handles[HTTP_MOST_POSTS];
    struct curl_slist *headers;
    struct curl_slist gzip_headers; /* one more, before those */
    __typeof__(curl_global_init) *global_init;
    __typeof__(curl_global_cleanup) *global_cleanup;
    __typeof__(curl_easy_init) *easy_init;
    __typeof__(curl_easy_cleanup) *easy_cleanup;
    __typeof__(curl_easy_setopt) *easy_setopt;
    __typeof__(curl_easy_getinfo) *easy_getinfo;
    __typeof__(curl_easy_strerror) *easy_strerror;
    __typeof__(curl_multi_init) *multi_init;
    __typeof__(curl_multi_cleanup) *multi_cleanup;
    __typeof__(curl_multi_setopt) *multi_setopt;
    __typeof__(curl_multi_add_handle) *multi_add_handle;
    __typeof__(curl_multi_remove_handle) *multi_remove_handle;
    __typeof__(curl_multi_perform) *multi_perform;
    __typeof__(curl_multi_poll) *multi_poll;
    __typeof__(curl_multi_info_read) *multi_info_read;
    __typeof__(curl_slist_append) *slist_append;
    __typeof__(curl_slist_free_all) *slist_free_all;
    __typeof__(curl_url) *url;
    __typeof__(curl_url_set) *url_set;
    __typeof__(curl_url_get) *url_get;
    __typeof__(curl_url_cleanup) *url_cleanup;
};

#define BIND(name) (http->name = (__typeof__(http->name))dlsym(library, "curl_" #name))
#define SET(option, value) (http->easy_setopt(handle, CURLOPT_##option, value) == CURLE_OK)

static bool load(struct http *http, struct error *err)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    return (library && BIND(global_init) && BIND(global_cleanup) && BIND(easy_init) &&
            BIND(easy_cleanup) && BIND(easy_setopt) && BIND(easy_getinfo) && BIND(easy_strerror) &&
            BIND(multi_init) && BIND(multi_cleanup) && BIND(multi_setopt) &&
            BIND(multi_add_handle) && BIND(multi_remove_handle) && BIND(multi_perform) &&
            BIND(multi_poll) && BIND(multi_info_read) && BIND(slist_append) &&
            BIND(slist_free_all) && BIND(url) && BIND(url_set) && BIND(url_get) &&
            BIND(url_cleanup)) ||
           fail_dlerror(err, "cannot load libcurl, which --push needs", "libcurl4");
}

bool http_find_host(const char *url, struct buffer *host, struct error *err)
{
    struct http curl;
    if (!load(&curl, err))
        return false;
    errno = 0;
    CURLU *parsed = curl.url();
    AUTO_FREE char *name = NULL;
    if (parsed && curl.url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
        curl.url_get(parsed, CURLUPART_HOST, &name, 0) == CURLUE_OK)
        buffer_put_text(host, name);
    curl.url_cleanup(parsed);
    return (errno != ENOMEM && !host->failed) || fail_memory(err);
}

static size_t keep_start(const char *bytes, size_t size, size_t count, void *context)
{
    struct http_reply *reply = context;
    size_t kept = MIN(size * count, sizeof reply->text - 1 - reply->size);
    memcpy(reply->text + reply->size, bytes, kept);
    reply->size += kept;
    return size * count;
}

static bool configure_tls(const struct http *http, CURL *handle)
{
    const struct http_settings *settings = &http->options.settings;
    if (settings->authorities)
        (void)SET(CAPATH, NULL); /* not every TLS library has one */
    return SET(SSL_VERIFYPEER, 1L) && SET(SSL_VERIFYHOST, 2L) &&
           (!settings->authorities || SET(CAINFO, settings->authorities)) &&
           (!settings->client_certificate || SET(SSLCERT, settings->client_certificate)) &&
           /* Without a password, a locked key would be asked about on the terminal. */
           (!settings->client_key || (SET(SSLKEY, settings->client_key) && SET(KEYPASSWD, "")));
}

static bool configure(const struct http *http, CURL *handle)
{
    long timeout_ms = http->options.settings.timeout_ms;
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    (void)SET(QUICK_EXIT, 1L); /* or a post that is given up waits for a silent name server */
#endif
    return SET(URL, http->options.url) && SET(USERAGENT, "cairn/" CAIRN_VERSION) &&
           (!http->options.is_direct || SET(PROXY, "")) && SET(FOLLOWLOCATION, 0L) &&
           configure_tls(http, handle) && SET(NOSIGNAL, 1L) &&
           SET(CONNECTTIMEOUT, (long)CONNECT_SECONDS) &&
           SET(TIMEOUT_MS, timeout_ms ? MAX(timeout_ms, 0L) : (long)POST_MS) &&
           SET(WRITEFUNCTION, keep_start);
}

static bool set_up(struct http *http)
{
    http->is_initialized = http->global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    if (!http->is_initialized || !(http->multi = http->multi_init()) ||
        http->multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, (long)HTTP_MOST_POSTS) != CURLM_OK)
        return false;
    for (size_t i = 0; i < HTTP_MOST_POSTS; i++)
        if (!(http->handles[i] = http->easy_init()) || !configure(http, http->handles[i]))
            return false;
    return true;
}

static bool check_readable(const char *path, const char *what, struct error *err)
{
    return !path || access(path, R_OK) == 0 ||
           fail_errno(err, "cannot read the %s in %s", what, path);
}

struct http *http_new(const struct http_options *options, struct error *err)
{
    AUTO(http) *http = calloc(1, sizeof *http);
    if (!http)
        return as_null(fail_memory(err));
    http->options = *options;
    if (!check_readable(options->settings.authorities, "certificates", err) ||
        !check_readable(options->settings.client_certificate, "client's certificate", err) ||
        !check_readable(options->settings.client_key, "client's key", err) || !load(http, err))
        return NULL;
    errno = 0;
    if (!set_up(http))
        return as_null(
            errno == ENOMEM
                ? fail_memory(err)
                : fail(err, "cannot set up libcurl; install a build of it that has TLS"));
    return TAKE(http);
}

void http_free(struct http *http)
{
    if (http && http->is_initialized) {
        for (size_t i = 0; i < HTTP_MOST_POSTS; i++)
            http->easy_cleanup(http->handles[i]);
        http->multi_cleanup(http->multi);
        http->slist_free_all(http->headers);
        http->global_cleanup();
    }
    free(http);
}

static bool add_line(const struct http *http, struct curl_slist **headers, const char *line)
{
    struct curl_slist *longer = http->slist_append(*headers, line);
    if (longer)
        *headers = longer;
    return longer;
}

/* Adds none for a NULL value. */
static bool add_header(const struct http *http, struct curl_slist **headers, const char *name,
                       const char *scheme, const char *value)
{
    if (!value)
        return true;
    SCOPED(buffer) line = {0};
    buffer_printf(&line, "%s: %s%s", name, scheme, value);
    return add_line(http, headers, buffer_text(&line)) && !line.failed;
}

static bool list_headers(const struct http *http, const struct credentials *secrets,
                         struct curl_slist **headers)
{
    bool ok =
        add_header(http, headers, "Authorization", "Bearer ", secrets->values[SECRET_TOKEN]) &&
        add_header(http, headers, HEADER_TENANT, "", secrets->values[SECRET_TENANT]);
    for (const char *const *line = http->options.headers; ok && *line; line++)
        ok = add_line(http, headers, *line);
    const struct pair *given = secrets->headers.list.items;
    for (size_t i = 0; ok && i < secrets->headers.list.count; i++)
        ok = add_header(http, headers, given[i].key, "", given[i].value);
    return ok;
}

bool http_set_secrets(struct http *http, const struct credentials *secrets, struct error *err)
{
    struct curl_slist *headers = NULL;
    bool ok = list_headers(http, secrets, &headers);
    for (size_t i = 0; ok && i < HTTP_MOST_POSTS; i++) {
        CURL *handle = http->handles[i];
        ok = SET(USERNAME, secrets->values[SECRET_USER]) &&
             SET(PASSWORD, secrets->values[SECRET_PASSWORD]);
    }
    http->slist_free_all(ok ? http->headers : headers);
    if (ok) {
        http->headers = headers;
        http->gzip_headers = (struct curl_slist){(char *)"Content-Encoding: gzip", headers};
    }
    return ok || fail_memory(err);
}

static void read_answer(const struct http *http, CURL *handle, struct http_reply *reply)
{
    char *type = NULL;
    curl_off_t seconds = 0;
    http->easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &reply->status);
    http->easy_getinfo(handle, CURLINFO_CONTENT_TYPE, &type);
    http->easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds);
    reply->is_html = type && text_starts_with(type, "text/html");
    reply->is_protobuf = type && text_starts_with(type, "application/x-protobuf");
    reply->retry_after_ns = multiply_saturating(MAX(seconds, 0), NS_PER_SECOND);
}

static struct http_reply explain_failure(const struct http *http, CURL *handle, CURLcode code)
{
    long tunnel = 0;
    http->easy_getinfo(handle, CURLINFO_HTTP_CONNECTCODE, &tunnel);
    if (tunnel >= 300)
        return (struct http_reply){HTTP_NO_TUNNEL, .status = tunnel};
    bool is_untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    /* libcurl's longer messages can quote a proxy's URL, with its password. */
    return (struct http_reply){is_untrusted ? HTTP_UNTRUSTED : HTTP_UNANSWERED,
                               http->easy_strerror(code)};
}

static bool start(struct http *http, CURL *handle, struct http_post *post)
{
    const struct buffer *body = post->body;
    bool is_gzipped =
        cursor_starts_with(cursor_over(body->bytes, body->size), GZIP_MAGIC, strlen(GZIP_MAGIC));
    post->reply = (struct http_reply){0};
    return SET(HTTPHEADER, is_gzipped ? &http->gzip_headers : http->headers) &&
           SET(POSTFIELDSIZE_LARGE, (curl_off_t)body->size) &&
           SET(POSTFIELDS, body->size ? (const char *)body->bytes : "") &&
           SET(WRITEDATA, &post->reply) && http->multi_add_handle(http->multi, handle) == CURLM_OK;
}

/* Until all have ended or the deadline passes. Sets the results of those that have ended. */
static void run_posts(struct http *http, CURLcode *results)
{
    int left;
    while (http->multi_perform(http->multi, &left) == CURLM_OK && left &&
           clock_monotonic_ns() < *http->options.deadline_ns)
        if (http->multi_poll(http->multi, NULL, 0, POLL_MS, NULL) != CURLM_OK)
            break;
    for (const CURLMsg *ended; (ended = http->multi_info_read(http->multi, &left));)
        for (size_t i = 0; i < HTTP_MOST_POSTS; i++)
            if (ended->easy_handle == http->handles[i])
                results[i] = ended->data.result;
}

void http_post_all(struct http *http, struct http_post *posts, size_t count)
{
    CURLcode results[HTTP_MOST_POSTS];
    for (size_t i = 0; i < count; i++)
        results[i] = start(http, http->handles[i], &posts[i]) ? CURLE_OPERATION_TIMEDOUT
                                                              : CURLE_OUT_OF_MEMORY;
    run_posts(http, results);
    for (size_t i = 0; i < count; i++) {
        if (results[i] == CURLE_OK)
            read_answer(http, http->handles[i], &posts[i].reply);
        else
            posts[i].reply = explain_failure(http, http->handles[i], results[i]);
        http->multi_remove_handle(http->multi, http->handles[i]);
    }
}
