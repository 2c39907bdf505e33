#include "record/gdb/remote/rsp_client.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "os/clock.h"
#include "record/gdb/remote/rsp_transport.h"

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
    bool has_answered, has_target, is_at_watchpoint;
    const char *resume_request;
    size_t packet_size;
    struct buffer *command_output; /* takes the place of the console while a command runs */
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
        if (client->command_output) {
            if (client->command_output->size < LIMIT_DESCRIPTION_BYTES)
                buffer_put_byte(client->command_output, byte);
        } else if (byte == '\n')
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
        client->is_at_watchpoint = strstr(text, ";watch:") || text_starts_with(text + 3, "watch:");
        return ARRIVED_STOP;
    }
    if (is_letter_and_byte(text, "WX") && client->has_target)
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
static struct cursor vask(struct rsp_client *client, const char *format, va_list args)
{
    char request[USUAL_PACKET];
    vsnprintf(request, sizeof request, format, args);
    if (send_packet(client, request) && expect(client, ARRIVED_REPLY) &&
        !is_refusal(payload_text(client)))
        return rsp_transport_payload(&client->transport);
    return cursor_over(NULL, 0);
}

PRINTF_LIKE(2) static struct cursor ask(struct rsp_client *client, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct cursor reply = vask(client, format, args);
    va_end(args);
    return reply;
}

const char *rsp_client_ask_text(struct rsp_client *client, const char *request)
{
    return (const char *)ask(client, "%s", request).next;
}

bool rsp_client_order(struct rsp_client *client, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct cursor reply = vask(client, format, args);
    va_end(args);
    return text_equal((const char *)reply.next, "OK");
}

bool rsp_client_ask_for_stop(struct rsp_client *client, const char *request)
{
    int64_t deadline_ns = clock_monotonic_ns() + RSP_TIMEOUT_NS;
    enum arrival arrival = send_packet(client, request) ? ARRIVED_OTHER : ARRIVED_NOTHING;
    while (arrival == ARRIVED_OTHER && clock_monotonic_ns() < deadline_ns)
        arrival = next_arrival(client, deadline_ns, -1);
    if (arrival != ARRIVED_STOP && arrival != ARRIVED_REPLY)
        return fail_silent(client);
    client->has_target |= arrival == ARRIVED_STOP;
    return arrival == ARRIVED_STOP;
}

bool rsp_client_command(struct rsp_client *client, const char *command, struct buffer *output)
{
    char hex[USUAL_PACKET - sizeof "qRcmd,"];
    text_from_bytes(hex, (const uint8_t *)command, MIN(strlen(command), sizeof hex / 2 - 1));
    client->command_output = output;
    bool ok = rsp_client_order(client, "qRcmd,%s", hex);
    client->command_output = NULL;
    return ok;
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

bool rsp_client_read_u32(struct rsp_client *client, uint64_t address, uint32_t *value)
{
    uint8_t bytes[sizeof *value];
    if (!rsp_client_read_memory(client, address, bytes, sizeof bytes))
        return false;
    struct cursor in = cursor_over(bytes, sizeof bytes);
    *value = cursor_u32(&in);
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

bool rsp_client_is_at_watchpoint(const struct rsp_client *client)
{
    return client->state == TARGET_HALTED && client->is_at_watchpoint;
}

void rsp_client_halt(struct rsp_client *client)
{
    if (has_failed(client) || client->state == TARGET_HALTED)
        return;
    client->state = TARGET_HALTING;
    if (rsp_transport_interrupt(&client->transport, &client->failure))
        expect(client, ARRIVED_STOP);
}

void rsp_client_resume_by_vcont(struct rsp_client *client)
{
    client->resume_request = "vCont;c";
}

void rsp_client_resume(struct rsp_client *client)
{
    rsp_client_resume_by(client, client->resume_request);
}

void rsp_client_resume_by(struct rsp_client *client, const char *request)
{
    if (client->state == TARGET_RUNNING || !send_packet(client, request))
        return;
    /* A stop reply that comes ahead of the acknowledgement is about the last halt. */
    int64_t deadline_ns = clock_monotonic_ns() + RSP_TIMEOUT_NS;
    while (client->transport.unacknowledged && !has_failed(client))
        if (!next_arrival(client, deadline_ns, -1) ||
            (client->transport.unacknowledged && clock_monotonic_ns() >= deadline_ns))
            fail_silent(client);
    client->state = has_failed(client) ? TARGET_HALTED : TARGET_RUNNING;
}

bool rsp_client_run_to_stop(struct rsp_client *client)
{
    rsp_client_resume(client);
    rsp_client_wait(client, clock_monotonic_ns() + TRIAL_PATIENCE_NS, -1);
    bool has_stopped = !rsp_client_is_running(client);
    rsp_client_halt(client);
    return has_stopped;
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

/* gdbstub and pyOCD need at least one feature of the client's. */
static void agree_on_features(struct rsp_client *client, struct buffer *to)
{
    buffer_put_text(to, rsp_client_ask_text(client, "qSupported:swbreak+"));
    const char *features = buffer_text(to);
    const char *size = strstr(features, "PacketSize=");
    unsigned long long offered =
        size ? strtoull(size + strlen("PacketSize="), NULL, 16) : USUAL_PACKET;
    client->packet_size = MAX(MIN(offered, LARGEST_PACKET), SMALLEST_PACKET);
    if (strstr(features, "QStartNoAckMode+") && rsp_client_order(client, "QStartNoAckMode"))
        client->transport.acknowledges = false;
}

struct rsp_client *rsp_client_open(const char *address, const struct monitor *monitor,
                                   struct buffer *features, struct error *err)
{
    struct rsp_client *client = calloc(1, sizeof *client);
    if (!client)
        return as_null(fail_memory(err));
    client->monitor = monitor;
    client->resume_request = "c";
    if (rsp_transport_open(&client->transport, address, &client->failure)) {
        /* OpenOCD wants this, as GDB sends it, before anything else. */
        buffer_put_byte(&client->transport.outgoing, '+');
        agree_on_features(client, features);
    }
    return client;
}

bool rsp_client_is_serial(const struct rsp_client *client)
{
    return client->transport.link.is_serial;
}

int rsp_client_fd(const struct rsp_client *client)
{
    return client->transport.link.fd;
}

/* The server may wait for an acknowledgement, and may still owe a reply, which comes ahead of the
 * stop. If the target is halted already, there may be no stop. */
void rsp_client_take_over(struct rsp_client *client)
{
    client->monitor = NULL;
    if (client->transport.acknowledges)
        buffer_put_byte(&client->transport.outgoing, '+');
    rsp_transport_interrupt(&client->transport, &client->failure);
    await(client, ARRIVED_STOP, clock_monotonic_ns() + TRIAL_PATIENCE_NS / 4, -1);
    client->state = TARGET_HALTED;
}

void rsp_client_leave(struct rsp_client *client, bool halted)
{
    if (!has_failed(client) && client->has_target)
        (halted ? rsp_client_halt : rsp_client_resume)(client);
    if (!has_failed(client) || !client->has_answered)
        return;
    /* No answer can be counted on, but the server may yet act on what it finds. */
    if (halted && client->state == TARGET_RUNNING)
        rsp_transport_interrupt(&client->transport, NULL);
    else if (!halted && client->state != TARGET_RUNNING)
        rsp_transport_send(&client->transport, client->resume_request, NULL);
}

void rsp_client_close(struct rsp_client *client, bool holds_line)
{
    client->transport.link.holds_line = holds_line;
    end_console_line(client);
    rsp_transport_close(&client->transport);
    buffer_fini(&client->console_line);
    free(client);
}
