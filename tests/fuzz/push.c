/* What pushing reads: credentials, a server's reply, its URL, labels, cgroups, the queue and
 * OpenTelemetry's variables. Nothing is sent. */
#include <fcntl.h>
#include <stdio.h>

#include "base/numbers.h"
#include "fuzz/targets.h"
#include "os/container.h"
#include "push/labels.h"
#include "push/otel_variables.h"
#include "push/queue.h"
#include "push/response.h"
#include "push/url.h"
#include "support/c/unit.h"

static void read_credentials_and_reply(struct cursor in)
{
    fuzz_put_file("credentials", fuzz_next_part(&in));
    SCOPED(credentials) secrets = {0};
    if (!credentials_init(&secrets, &(struct credentials){0}, "credentials", NULL))
        return;
    for (size_t i = 0; i < SECRET_COUNT; i++)
        require(!secrets.values[i] || !strpbrk(secrets.values[i], "\r\n"));
    for (size_t i = 0; i < secrets.headers.list.count; i++)
        require(!strpbrk(secrets.headers.list.items[i].value, "\r\n"));

    SCOPED(buffer) message = {0};
    struct http_reply reply = {HTTP_ANSWERED, .status = cursor_u16(&in) % 600};
    reply.is_protobuf = cursor_left(&in) % 2;
    reply.size = MIN(cursor_left(&in), sizeof reply.text - 1);
    cursor_copy(&in, reply.text, reply.size);
    enum verdict verdict =
        response_classify(&reply, reply.is_protobuf ? PROTOCOL_OTLP : PROTOCOL_PYROSCOPE);
    if (verdict != VERDICT_ACCEPTED)
        response_explain(&reply, verdict, &secrets, &message);
    require(!strpbrk(buffer_text(&message), "\r\n"));
}

static void read_options(struct cursor in)
{
    SCOPED(buffer) word = {0};
    SCOPED(server_url) address = {0};
    SCOPED(labels) labels = {0};
    while (cursor_left(&in)) {
        const char *text = fuzz_text(&word, fuzz_next_part(&in));
        labels_parse(&labels, text, NULL);
        container_of_cgroup(text);
        bool is_address = server_url_parse(&address, text, protocol_of_url(text), NULL);
        label_sanitize_name((char *)text);
        if (!is_address)
            continue;
        require(strncmp(address.url, address.origin, strlen(address.origin)) == 0);
        require(!address.is_loopback || !strchr(address.url, '@'));
    }
}

/* A file's name and its bytes. */
static void read_queue(struct cursor in)
{
    AUTO(queue) *queue = queue_open(&(struct queue_place){AT_FDCWD, ".", "queue"}, MIB, NULL);
    SCOPED(buffer) name = {0};
    char path[64];
    snprintf(path, sizeof path, "queue/%s", fuzz_text(&name, fuzz_next_part(&in)));
    if (*buffer_text(&name) == '.' || !*buffer_text(&name) || strchr(buffer_text(&name), '/'))
        return;
    fuzz_put_file(path, in);
    SCOPED(queue_list) list = {0};
    require(queue && queue_list_init(&list, queue, NULL));
    for (size_t i = 0; i < list.entries.count; i++) {
        SCOPED(queue_claim) claim;
        require(queue_claim_init(&claim, queue, &list.entries.items[i]));
        require(queue_remove(queue, &list.entries.items[i]));
    }
    unlink(path);
}

static void read_otel_variables(struct cursor in)
{
    static const char *const NAMES[] = {"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TIMEOUT",
                                        "OTEL_EXPORTER_OTLP_HEADERS", "OTEL_RESOURCE_ATTRIBUTES",
                                        "OTEL_SERVICE_NAME"};
    struct buffer entries[COUNT_OF(NAMES)] = {0}; /* setenv() would keep every value for good */
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        struct cursor value = fuzz_next_part(&in);
        buffer_printf(&entries[i], "%s=", NAMES[i]);
        buffer_put(&entries[i], value.next, cursor_left(&value));
        putenv((char *)buffer_text(&entries[i]));
    }
    SCOPED(server_url) address = {0};
    SCOPED(credentials) secrets = {0};
    SCOPED(labels) labels = {0};
    otel_read_endpoint(&address, NULL);
    otel_read_settings(&(struct http_settings){0}, &secrets, &(bool){false}, NULL);
    otel_read_resource(&labels, NULL);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        unsetenv(NAMES[i]);
        buffer_fini(&entries[i]);
    }
}

void fuzz_push(struct cursor in)
{
    static void (*const READERS[])(struct cursor) = {read_credentials_and_reply, read_options,
                                                     read_queue, read_otel_variables};
    size_t choice = cursor_u8(&in) % COUNT_OF(READERS);
    READERS[choice](in);
}
