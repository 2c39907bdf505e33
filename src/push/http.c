#include "push/http.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include "base/text.h"
#include "os/clock.h"

enum { CONNECT_SECONDS = 10, POST_SECONDS = 60 };

struct http {
    struct http_options options;
    bool is_initialized;
    CURL *handle;
    struct curl_slist *headers;
    struct http_reply reply;
    __typeof__(curl_global_init) *global_init;
    __typeof__(curl_global_cleanup) *global_cleanup;
    __typeof__(curl_easy_init) *easy_init;
    __typeof__(curl_easy_cleanup) *easy_cleanup;
    __typeof__(curl_easy_setopt) *easy_setopt;
    __typeof__(curl_easy_perform) *easy_perform;
    __typeof__(curl_easy_getinfo) *easy_getinfo;
    __typeof__(curl_easy_strerror) *easy_strerror;
    __typeof__(curl_slist_append) *slist_append;
    __typeof__(curl_slist_free_all) *slist_free_all;
    __typeof__(curl_url) *url;
    __typeof__(curl_url_set) *url_set;
    __typeof__(curl_url_get) *url_get;
    __typeof__(curl_url_cleanup) *url_cleanup;
};

#define BIND(name) (http->name = (__typeof__(http->name))dlsym(library, "curl_" #name))
#define SET(option, value) (http->easy_setopt(http->handle, CURLOPT_##option, value) == CURLE_OK)

static bool load(struct http *http, struct error *err)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    return (library && BIND(global_init) && BIND(global_cleanup) && BIND(easy_init) &&
            BIND(easy_cleanup) && BIND(easy_setopt) && BIND(easy_perform) && BIND(easy_getinfo) &&
            BIND(easy_strerror) && BIND(slist_append) && BIND(slist_free_all) && BIND(url) &&
            BIND(url_set) && BIND(url_get) && BIND(url_cleanup)) ||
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
    size_t used = strlen(reply->text);
    for (size_t i = 0; i < size * count && used + 1 < sizeof reply->text; i++)
        if (bytes[i])
            reply->text[used++] = bytes[i];
    return size * count;
}

static int is_late(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                   curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    const struct http *http = context;
    return clock_monotonic_ns() >= *http->options.deadline_ns;
}

static bool configure(struct http *http)
{
    const char *authorities = http->options.authorities;
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    (void)SET(QUICK_EXIT, 1L); /* or a post that is given up waits for a silent name server */
#endif
    if (authorities)
        (void)SET(CAPATH, NULL); /* not every TLS library has one */
    return SET(URL, http->options.url) && SET(USERAGENT, "cairn/" CAIRN_VERSION) &&
           (!http->options.is_direct || SET(PROXY, "")) && SET(FOLLOWLOCATION, 0L) &&
           SET(SSL_VERIFYPEER, 1L) && SET(SSL_VERIFYHOST, 2L) &&
           (!authorities || SET(CAINFO, authorities)) && SET(NOSIGNAL, 1L) &&
           SET(CONNECTTIMEOUT, (long)CONNECT_SECONDS) && SET(TIMEOUT, (long)POST_SECONDS) &&
           SET(WRITEFUNCTION, keep_start) && SET(WRITEDATA, &http->reply) &&
           SET(XFERINFOFUNCTION, is_late) && SET(XFERINFODATA, http) && SET(NOPROGRESS, 0L);
}

struct http *http_new(const struct http_options *options, struct error *err)
{
    AUTO(http) *http = calloc(1, sizeof *http);
    if (!http)
        return as_null(fail_memory(err));
    http->options = *options;
    if (options->authorities && access(options->authorities, R_OK) != 0)
        return as_null(fail_errno(err, "cannot read the certificates in %s", options->authorities));
    if (!load(http, err))
        return NULL;
    http->is_initialized = http->global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    if (!http->is_initialized || !(http->handle = http->easy_init()) || !configure(http))
        return as_null(fail(err, "cannot set up libcurl; install a build of it that has TLS"));
    return TAKE(http);
}

void http_free(struct http *http)
{
    if (http && http->is_initialized) {
        http->easy_cleanup(http->handle);
        http->slist_free_all(http->headers);
        http->global_cleanup();
    }
    free(http);
}

/* Adds none for a NULL value. */
static bool add_header(const struct http *http, struct curl_slist **headers, const char *start,
                       const char *value)
{
    if (!value)
        return true;
    SCOPED(buffer) line = {0};
    buffer_printf(&line, "%s %s", start, value);
    struct curl_slist *longer = http->slist_append(*headers, buffer_text(&line));
    if (longer)
        *headers = longer;
    return longer && !line.failed;
}

bool http_set_secrets(struct http *http, const struct credentials *secrets, struct error *err)
{
    char *const *values = secrets->values;
    struct curl_slist *headers = NULL;
    bool ok = add_header(http, &headers, "Content-Type:", "application/json") &&
              add_header(http, &headers, "Authorization: Bearer", values[SECRET_TOKEN]) &&
              add_header(http, &headers, "X-Scope-OrgID:", values[SECRET_TENANT]) &&
              SET(USERNAME, values[SECRET_USER]) && SET(PASSWORD, values[SECRET_PASSWORD]);
    http->slist_free_all(ok ? http->headers : headers);
    if (ok)
        http->headers = headers;
    return ok || fail_memory(err);
}

static void read_answer(struct http *http)
{
    char *type = NULL;
    curl_off_t seconds = 0;
    http->easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &http->reply.status);
    http->easy_getinfo(http->handle, CURLINFO_CONTENT_TYPE, &type);
    http->easy_getinfo(http->handle, CURLINFO_RETRY_AFTER, &seconds);
    http->reply.is_page = type && text_starts_with(type, "text/html");
    http->reply.retry_after_ns = multiply_saturating(MAX(seconds, 0), NS_PER_SECOND);
}

static struct http_reply explain_failure(const struct http *http, CURLcode code)
{
    long tunnel = 0;
    http->easy_getinfo(http->handle, CURLINFO_HTTP_CONNECTCODE, &tunnel);
    if (tunnel >= 300)
        return (struct http_reply){HTTP_NO_TUNNEL, .status = tunnel};
    bool is_untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    /* libcurl's longer messages can quote a proxy's URL, with its password. */
    const char *cause =
        http->easy_strerror(code == CURLE_ABORTED_BY_CALLBACK ? CURLE_OPERATION_TIMEDOUT : code);
    return (struct http_reply){is_untrusted ? HTTP_UNTRUSTED : HTTP_UNANSWERED, cause};
}

struct http_reply http_post(struct http *http, const struct buffer *body)
{
    http->reply = (struct http_reply){0};
    bool is_set = SET(HTTPHEADER, http->headers) &&
                  SET(POSTFIELDSIZE_LARGE, (curl_off_t)body->size) &&
                  SET(POSTFIELDS, body->size ? (const char *)body->bytes : "");
    CURLcode code = is_set ? http->easy_perform(http->handle) : CURLE_OUT_OF_MEMORY;
    if (code != CURLE_OK)
        return explain_failure(http, code);
    read_answer(http);
    return http->reply;
}
