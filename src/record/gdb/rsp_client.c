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

struct remote {
    struct channel channel;
    const struct monitor *monitor;
    struct error failure;
    enum run_state state;
    bool leave_halted, has_answered;
    size_t packet_size;
    struct buffer console_line;
    unsigned console_lines;
    bool told_of_host_calls;
};

static bool has_failed(const struct remote *remote)
{
    return remote->failure.kind != ERROR_NONE;
}

bool remote_check(const struct remote *remote, struct error *err)
{
    return !has_failed(remote) || fail_as(err, &remote->failure);
}

const char *remote_address(const struct remote *remote)
{
    return remote->channel.link.address;
}

static const char *payload_text(const struct remote *remote)
{
    return (const char *)channel_payload(&remote->channel).next;
}

static bool send_packet(struct remote *remote, const char *payload)
{
    return !has_failed(remote) && channel_send(&remote->channel, payload, &remote->failure);
}

/* What a server says unasked. */

static void end_console_line(struct remote *remote)
{
    if (remote->console_line.size && remote->console_lines < MOST_CONSOLE_LINES) {
        bool is_last = ++remote->console_lines == MOST_CONSOLE_LINES;
        monitor_warn(remote->monitor, "%s says: %s%s", remote_address(remote),
                     buffer_text(&remote->console_line), is_last ? " (no more is shown)" : "");
    }
    buffer_clear(&remote->console_line);
}

static void show_console_output(struct remote *remote)
{
    struct cursor hex = channel_payload(&remote->channel);
    cursor_skip(&hex, 1);
    for (uint8_t byte; packet_read_hex(&hex, &byte, 1);) {
        if (byte == '\n')
            end_console_line(remote);
        else if (byte != '\r' && remote->console_line.size < LONGEST_CONSOLE_LINE)
            buffer_put_byte(&remote->console_line, byte);
    }
}

/* The target waits for the answer, and so may have missed a request to halt: ",C" repeats it. */
static void decline_host_call(struct remote *remote)
{
    if (!remote->told_of_host_calls)
        monitor_warn(remote->monitor,
                     "%s: the firmware asks the debugger for file I/O, which Cairn declines; have "
                     "the server handle semihosting",
                     remote_address(remote));
    remote->told_of_host_calls = true;
    send_packet(remote, remote->state == TARGET_HALTING ? "F-1,270f,C" : "F-1,270f");
}

static bool is_letter_and_byte(const char *text, const char *letters)
{
    return *text && strchr(letters, *text) && text_hex_digit(text[1]) >= 0 &&
           text_hex_digit(text[2]) >= 0;
}

static enum arrival sort_packet(struct remote *remote)
{
    const char *text = payload_text(remote);
    if (is_letter_and_byte(text, "ST")) {
        remote->state = TARGET_HALTED;
        return ARRIVED_STOP;
    }
    if (is_letter_and_byte(text, "WX"))
        error_set(&remote->failure, ERROR_FAILURE,
                  "%s: the target has exited; start it again to record more",
                  remote_address(remote));
    else if (text_equal(text, "O") || is_letter_and_byte(text, "O"))
        show_console_output(remote);
    else if (text[0] == 'F' && remote->state != TARGET_HALTED && strchr(text, ','))
        decline_host_call(remote);
    else
        return ARRIVED_REPLY;
    return ARRIVED_OTHER;
}

static enum arrival next_arrival(struct remote *remote, int64_t deadline_ns, int wake_fd)
{
    if (has_failed(remote))
        return ARRIVED_NOTHING;
    enum channel_event event =
        channel_next(&remote->channel, deadline_ns, wake_fd, &remote->failure);
    remote->has_answered |= event == CHANNEL_PACKET;
    return event == CHANNEL_PACKET ? sort_packet(remote)
           : event == CHANNEL_ACK  ? ARRIVED_OTHER
                                   : ARRIVED_NOTHING;
}

/* A server that chatters without end does not put the deadline off. */
static bool await(struct remote *remote, enum arrival wanted, int64_t deadline_ns, int wake_fd)
{
    for (enum arrival arrival; (arrival = next_arrival(remote, deadline_ns, wake_fd));) {
        if (arrival == wanted)
            return true;
        if (!cursor_left(&remote->channel.unread) && clock_monotonic_ns() >= deadline_ns)
            break;
    }
    return false;
}

static bool fail_silent(struct remote *remote)
{
    return !has_failed(remote) &&
           fail(&remote->failure, "%s: no answer in %d s; %s", remote_address(remote),
                (int)(CHANNEL_PATIENCE_NS / NS_PER_SECOND),
                remote->has_answered
                    ? "check the probe and the target, which may have been left halted"
                    : "check that this is a GDB server, and that no other debugger is attached");
}

static bool expect(struct remote *remote, enum arrival wanted)
{
    return await(remote, wanted, clock_monotonic_ns() + CHANNEL_PATIENCE_NS, -1) ||
           fail_silent(remote);
}

/* Requests. */

static bool is_refusal(const char *reply)
{
    return !*reply || (*reply == 'E' && (reply[1] == '.' || strlen(reply) == strlen("E01")));
}

/* The reply; empty if it is a refusal, or after a failure. */
PRINTF_LIKE(2) static struct cursor ask(struct remote *remote, const char *format, ...)
{
    char request[USUAL_PACKET];
    va_list args;
    va_start(args, format);
    vsnprintf(request, sizeof request, format, args);
    va_end(args);
    if (send_packet(remote, request) && expect(remote, ARRIVED_REPLY) &&
        !is_refusal(payload_text(remote)))
        return channel_payload(&remote->channel);
    return cursor_over(NULL, 0);
}

/* The most bytes that one request can read. */
static size_t read_limit(const struct remote *remote)
{
    return (remote->packet_size - PACKET_OVERHEAD) / 2 & ~(size_t)3;
}

bool remote_read_memory(struct remote *remote, uint64_t address, uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t asked = MIN(size - done, read_limit(remote));
        struct cursor hex = ask(remote, "m%" PRIx64 ",%zx", address + done, asked);
        size_t given = cursor_left(&hex) / 2; /* a server may give less */
        if (!given || given > asked || !packet_read_hex(&hex, bytes + done, given))
            return false;
        done += given;
    }
    return true;
}

struct cursor remote_read_registers(struct remote *remote)
{
    return ask(remote, "g");
}

struct cursor remote_read_register(struct remote *remote, unsigned number)
{
    return ask(remote, "p%x", number);
}

bool remote_read_description(struct remote *remote, const char *name, struct buffer *to)
{
    if (strlen(name) > USUAL_PACKET / 2 || strpbrk(name, "$#}*:"))
        return false;
    for (size_t start = to->size; to->size - start <= LIMIT_DESCRIPTION_BYTES;) {
        struct cursor part = ask(remote, "qXfer:features:read:%s:%zx,%zx", name, to->size - start,
                                 read_limit(remote));
        uint8_t kind = cursor_u8(&part);
        if (kind != 'l' && (kind != 'm' || !cursor_left(&part)))
            return false;
        packet_unescape(to, part);
        if (to->failed)
            return fail_memory(&remote->failure);
        if (kind == 'l')
            return true;
    }
    return fail(&remote->failure,
                "%s: the target's description passes the limit of 1 MiB; check the server",
                remote_address(remote));
}

/* Running and halting. */

bool remote_is_running(const struct remote *remote)
{
    return remote->state == TARGET_RUNNING;
}

void remote_halt(struct remote *remote)
{
    if (has_failed(remote) || remote->state == TARGET_HALTED)
        return;
    remote->state = TARGET_HALTING;
    if (channel_interrupt(&remote->channel, &remote->failure))
        expect(remote, ARRIVED_STOP);
}

void remote_resume(struct remote *remote)
{
    if (remote->state == TARGET_RUNNING || !send_packet(remote, "c"))
        return;
    /* A stop reply that comes ahead of the acknowledgement is about the last halt. */
    int64_t deadline_ns = clock_monotonic_ns() + CHANNEL_PATIENCE_NS;
    while (remote->channel.unacknowledged && !has_failed(remote))
        if (!next_arrival(remote, deadline_ns, -1) ||
            (remote->channel.unacknowledged && clock_monotonic_ns() >= deadline_ns))
            fail_silent(remote);
    remote->state = has_failed(remote) ? TARGET_HALTED : TARGET_RUNNING;
}

void remote_wait(struct remote *remote, int64_t until_ns, int wake_fd)
{
    if (remote->state == TARGET_RUNNING)
        await(remote, ARRIVED_STOP, until_ns, wake_fd);
}

/* Some servers take any byte as a request to halt, and others listen for that request alone. */
bool remote_reads_while_running(struct remote *remote, uint64_t address)
{
    char request[32];
    snprintf(request, sizeof request, "m%" PRIx64 ",4", address);
    if (send_packet(remote, request) &&
        await(remote, ARRIVED_REPLY, clock_monotonic_ns() + TRIAL_PATIENCE_NS, -1))
        return remote_is_running(remote) && !is_refusal(payload_text(remote));
    remote_halt(remote);
    /* The reply may come now, and must not be taken for that of the next request. */
    await(remote, ARRIVED_REPLY, clock_monotonic_ns() + TRIAL_PATIENCE_NS / 4, -1);
    return false;
}

/* The connection. */

static void agree_on_features(struct remote *remote)
{
    const char *features = (const char *)ask(remote, "qSupported").next;
    const char *size = strstr(features, "PacketSize=");
    unsigned long long offered =
        size ? strtoull(size + strlen("PacketSize="), NULL, 16) : USUAL_PACKET;
    remote->packet_size = MAX(MIN(offered, LARGEST_PACKET), SMALLEST_PACKET);
    if (strstr(features, "QStartNoAckMode+") &&
        text_equal((const char *)ask(remote, "QStartNoAckMode").next, "OK"))
        remote->channel.acknowledges = false;
}

struct remote *remote_open(const char *address, bool leave_halted, const struct monitor *monitor,
                           struct error *err)
{
    AUTO(remote) *remote = calloc(1, sizeof *remote);
    if (!remote)
        return as_null(fail_memory(err));
    remote->monitor = monitor;
    remote->leave_halted = leave_halted;
    if (channel_open(&remote->channel, address, &remote->failure)) {
        /* OpenOCD wants this, as GDB sends it, before anything else. */
        buffer_put_byte(&remote->channel.outgoing, '+');
        agree_on_features(remote);
    }
    if (send_packet(remote, "?"))
        expect(remote, ARRIVED_STOP);
    return remote_check(remote, err) ? TAKE(remote) : NULL;
}

/* Not by detaching: after that QEMU runs, whatever was asked, and OpenOCD stays halted. */
static void leave_target(struct remote *remote)
{
    if (!has_failed(remote))
        (remote->leave_halted ? remote_halt : remote_resume)(remote);
    if (!has_failed(remote) || !remote->has_answered)
        return;
    /* No answer can be counted on, but the server may yet act on what it finds. */
    if (remote->leave_halted && remote->state == TARGET_RUNNING)
        channel_interrupt(&remote->channel, NULL);
    else if (!remote->leave_halted && remote->state != TARGET_RUNNING)
        channel_send(&remote->channel, "c", NULL);
}

void remote_free(struct remote *remote)
{
    if (!remote)
        return;
    leave_target(remote);
    end_console_line(remote);
    channel_close(&remote->channel);
    buffer_fini(&remote->console_line);
    free(remote);
}
