#include "record/gdb/rsp_client.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "os/clock.h"
#include "record/gdb/rsp_transport.h"

#define LIMIT_DESCRIPTION_BYTES MIB
#define TRIAL_PATIENCE_NS NS_PER_SECOND

enum {
    SMALLEST_PACKET = 64,
    USUAL_PACKET = 256, /* for a server that does not say */
    LARGEST_PACKET = 16384,
    PACKET_OVERHEAD = 8,
    MOST_CONSOLE_LINES = 10,
    LONGEST_CONSOLE_LINE = 200,
};

enum run_state { TARGET_HALTED, TARGET_RUNNING, TARGET_HALTING };

/* What a wait ended with. */
enum arrival { ARRIVED_NOTHING, ARRIVED_OTHER, ARRIVED_STOP, ARRIVED_REPLY };

struct rsp_client {
    struct rsp_transport transport;
    const struct monitor *monitor;
    struct error failure;
    enum run_state state;
    bool leave_halted, has_answered;
    size_t packet_size;
    struct buffer console_line;
    unsigned console_lines;
    bool told_of_host_calls;
};

static bool has_failed(const struct rsp_client *client)
{
    return client->failure.kind != ERROR_NONE;
}

bool rsp_client_check(const struct rsp_client *client, struct error *err)
{
    return !has_failed(client) || fail_as(err, &client->failure);
}

const char *rsp_client_address(const struct rsp_client *client)
{
    return client->transport.link.address;
}

static const char *payload_text(const struct rsp_client *client)
{
    return (const char *)rsp_transport_payload(&client->transport).next;
}

static bool send_packet(struct rsp_client *client, const char *payload)
{
    return !has_failed(client) && rsp_transport_send(&client->transport, payload, &client->failure);
}

/* Packets that the server sends unasked: console output, semihosting calls and stops. */

static void end_console_line(struct rsp_client *client)
{
    if (client->console_line.size && client->console_lines < MOST_CONSOLE_LINES) {
        bool is_last = ++client->console_lines == MOST_CONSOLE_LINES;
        monitor_warn(client->monitor, "%s says: %s%s", rsp_client_address(client),
                     buffer_text(&client->console_line), is_last ? " (no more is shown)" : "");
    }
    buffer_clear(&client->console_line);
}

static void show_console_output(struct rsp_client *client)
{
    struct cursor hex = rsp_transport_payload(&client->transport);
    cursor_skip(&hex, 1);
    for (uint8_t byte; packet_read_hex(&hex, &byte, 1);) {
        if (byte == '\n')
            end_console_line(client);
        else if (byte != '\r' && client->console_line.size < LONGEST_CONSOLE_LINE)
            buffer_put_byte(&client->console_line, byte);
    }
}

/* The target waits for the answer, and so may have missed a request to halt: ",C" repeats it. */
static void decline_host_call(struct rsp_client *client)
{
    if (!client->told_of_host_calls)
        monitor_warn(client->monitor,
                     "%s: the firmware asks the debugger for file I/O, which Cairn declines; have "
                     "the server handle semihosting",
                     rsp_client_address(client));
    client->told_of_host_calls = true;
    send_packet(client, client->state == TARGET_HALTING ? "F-1,270f,C" : "F-1,270f");
}

static bool is_letter_and_byte(const char *text, const char *letters)
{
    return *text && strchr(letters, *text) && text_hex_digit(text[1]) >= 0 &&
           text_hex_digit(text[2]) >= 0;
}

static enum arrival sort_packet(struct rsp_client *client)
{
    const char *text = payload_text(client);
    if (is_letter_and_byte(text, "ST")) {
        client->state = TARGET_HALTED;
        return ARRIVED_STOP;
    }
    if (is_letter_and_byte(text, "WX"))
        error_set(&client->failure, ERROR_FAILURE,
                  "%s: the target has exited; start it again to record more",
                  rsp_client_address(client));
    else if (text_equal(text, "O") || is_letter_and_byte(text, "O"))
        show_console_output(client);
    else if (text[0] == 'F' && client->state != TARGET_HALTED && strchr(text, ','))
        decline_host_call(client);
    else
        return ARRIVED_REPLY;
    return ARRIVED_OTHER;
}

static enum arrival next_arrival(struct rsp_client *client, int64_t deadline_ns, int wake_fd)
{
    if (has_failed(client))
        return ARRIVED_NOTHING;
    enum rsp_transport_event event =
        rsp_transport_next(&client->transport, deadline_ns, wake_fd, &client->failure);
    client->has_answered |= event == RSP_PACKET;
    return event == RSP_PACKET ? sort_packet(client)
           : event == RSP_ACK  ? ARRIVED_OTHER
                               : ARRIVED_NOTHING;
}

/* A server that chatters without end does not put the deadline off. */
static bool await(struct rsp_client *client, enum arrival wanted, int64_t deadline_ns, int wake_fd)
{
    for (enum arrival arrival; (arrival = next_arrival(client, deadline_ns, wake_fd));) {
        if (arrival == wanted)
            return true;
        if (!cursor_left(&client->transport.unread) && clock_monotonic_ns() >= deadline_ns)
            break;
    }
    return false;
}

static bool fail_silent(struct rsp_client *client)
{
    return !has_failed(client) &&
           fail(&client->failure, "%s: no answer in %d s; %s", rsp_client_address(client),
                (int)(RSP_TIMEOUT_NS / NS_PER_SECOND),
                client->has_answered
                    ? "check the probe and the target, which may have been left halted"
                    : "check that this is a GDB server, and that no other debugger is attached");
}

static bool expect(struct rsp_client *client, enum arrival wanted)
{
    return await(client, wanted, clock_monotonic_ns() + RSP_TIMEOUT_NS, -1) || fail_silent(client);
}

/* Requests. */

static bool is_refusal(const char *reply)
{
    return !*reply || (*reply == 'E' && (reply[1] == '.' || strlen(reply) == strlen("E01")));
}

/* The reply; empty if it is a refusal, or after a failure. */
PRINTF_LIKE(2) static struct cursor ask(struct rsp_client *client, const char *format, ...)
{
    char request[USUAL_PACKET];
    va_list args;
    va_start(args, format);
    vsnprintf(request, sizeof request, format, args);
    va_end(args);
    if (send_packet(client, request) && expect(client, ARRIVED_REPLY) &&
        !is_refusal(payload_text(client)))
        return rsp_transport_payload(&client->transport);
    return cursor_over(NULL, 0);
}

/* The most bytes that one request can read. */
static size_t read_limit(const struct rsp_client *client)
{
    return (client->packet_size - PACKET_OVERHEAD) / 2 & ~(size_t)3;
}

bool rsp_client_read_memory(struct rsp_client *client, uint64_t address, uint8_t *bytes,
                            size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t asked = MIN(size - done, read_limit(client));
        struct cursor hex = ask(client, "m%" PRIx64 ",%zx", address + done, asked);
        size_t given = cursor_left(&hex) / 2; /* a server may give less */
        if (!given || given > asked || !packet_read_hex(&hex, bytes + done, given))
            return false;
        done += given;
    }
    return true;
}

struct cursor rsp_client_read_registers(struct rsp_client *client)
{
    return ask(client, "g");
}

struct cursor rsp_client_read_register(struct rsp_client *client, unsigned number)
{
    return ask(client, "p%x", number);
}

bool rsp_client_read_description(struct rsp_client *client, const char *name, struct buffer *to)
{
    if (strlen(name) > USUAL_PACKET / 2 || strpbrk(name, "$#}*:"))
        return false;
    for (size_t start = to->size; to->size - start <= LIMIT_DESCRIPTION_BYTES;) {
        struct cursor part = ask(client, "qXfer:features:read:%s:%zx,%zx", name, to->size - start,
                                 read_limit(client));
        uint8_t kind = cursor_u8(&part);
        if (kind != 'l' && (kind != 'm' || !cursor_left(&part)))
            return false;
        packet_unescape(to, part);
        if (to->failed)
            return fail_memory(&client->failure);
        if (kind == 'l')
            return true;
    }
    return fail(&client->failure,
                "%s: the target's description passes the limit of 1 MiB; check the server",
                rsp_client_address(client));
}

/* Running and halting. */

bool rsp_client_is_running(const struct rsp_client *client)
{
    return client->state == TARGET_RUNNING;
}

void rsp_client_halt(struct rsp_client *client)
{
    if (has_failed(client) || client->state == TARGET_HALTED)
        return;
    client->state = TARGET_HALTING;
    if (rsp_transport_interrupt(&client->transport, &client->failure))
        expect(client, ARRIVED_STOP);
}

void rsp_client_resume(struct rsp_client *client)
{
    if (client->state == TARGET_RUNNING || !send_packet(client, "c"))
        return;
    /* A stop reply that comes ahead of the acknowledgement is about the last halt. */
    int64_t deadline_ns = clock_monotonic_ns() + RSP_TIMEOUT_NS;
    while (client->transport.unacknowledged && !has_failed(client))
        if (!next_arrival(client, deadline_ns, -1) ||
            (client->transport.unacknowledged && clock_monotonic_ns() >= deadline_ns))
            fail_silent(client);
    client->state = has_failed(client) ? TARGET_HALTED : TARGET_RUNNING;
}

void rsp_client_wait(struct rsp_client *client, int64_t until_ns, int wake_fd)
{
    if (client->state == TARGET_RUNNING)
        await(client, ARRIVED_STOP, until_ns, wake_fd);
}

/* Some servers take any byte as a request to halt, and others listen for that request alone. */
bool rsp_client_reads_while_running(struct rsp_client *client, uint64_t address)
{
    char request[32];
    snprintf(request, sizeof request, "m%" PRIx64 ",4", address);
    if (send_packet(client, request) &&
        await(client, ARRIVED_REPLY, clock_monotonic_ns() + TRIAL_PATIENCE_NS, -1))
        return rsp_client_is_running(client) && !is_refusal(payload_text(client));
    rsp_client_halt(client);
    /* The reply may come now, and must not be taken for that of the next request. */
    await(client, ARRIVED_REPLY, clock_monotonic_ns() + TRIAL_PATIENCE_NS / 4, -1);
    return false;
}

/* The connection. */

static void agree_on_features(struct rsp_client *client)
{
    const char *features = (const char *)ask(client, "qSupported").next;
    const char *size = strstr(features, "PacketSize=");
    unsigned long long offered =
        size ? strtoull(size + strlen("PacketSize="), NULL, 16) : USUAL_PACKET;
    client->packet_size = MAX(MIN(offered, LARGEST_PACKET), SMALLEST_PACKET);
    if (strstr(features, "QStartNoAckMode+") &&
        text_equal((const char *)ask(client, "QStartNoAckMode").next, "OK"))
        client->transport.acknowledges = false;
}

struct rsp_client *rsp_client_open(const char *address, bool leave_halted,
                                   const struct monitor *monitor, struct error *err)
{
    AUTO(rsp_client) *client = calloc(1, sizeof *client);
    if (!client)
        return as_null(fail_memory(err));
    client->monitor = monitor;
    client->leave_halted = leave_halted;
    if (rsp_transport_open(&client->transport, address, &client->failure)) {
        /* OpenOCD wants this, as GDB sends it, before anything else. */
        buffer_put_byte(&client->transport.outgoing, '+');
        agree_on_features(client);
    }
    if (send_packet(client, "?"))
        expect(client, ARRIVED_STOP);
    return rsp_client_check(client, err) ? TAKE(client) : NULL;
}

/* Leaves the target running or halted, and closes. It never detaches: after that QEMU runs whatever
 * was asked, and OpenOCD stays halted. */
static void leave_target(struct rsp_client *client)
{
    if (!has_failed(client))
        (client->leave_halted ? rsp_client_halt : rsp_client_resume)(client);
    if (!has_failed(client) || !client->has_answered)
        return;
    /* No answer can be counted on, but the server may yet act on what it finds. */
    if (client->leave_halted && client->state == TARGET_RUNNING)
        rsp_transport_interrupt(&client->transport, NULL);
    else if (!client->leave_halted && client->state != TARGET_RUNNING)
        rsp_transport_send(&client->transport, "c", NULL);
}

void rsp_client_free(struct rsp_client *client)
{
    if (!client)
        return;
    leave_target(client);
    end_console_line(client);
    rsp_transport_close(&client->transport);
    buffer_fini(&client->console_line);
    free(client);
}
