#include "fuzz/link.h"

#include "base/numbers.h"
#include "record/gdb/remote/socket.h"

__typeof__(gdb_socket_open) link_open __asm__("__wrap_gdb_socket_open");
__typeof__(gdb_socket_send) link_send __asm__("__wrap_gdb_socket_send");
__typeof__(gdb_socket_receive) link_receive __asm__("__wrap_gdb_socket_receive");

static struct fuzz_server *served;

void fuzz_serve(struct fuzz_server *server)
{
    served = server;
}

static uint8_t checksum(struct cursor in)
{
    uint8_t sum = 0;
    for (size_t i = 0, size = cursor_left(&in); i < size; i++)
        sum += in.next[i];
    return sum;
}

void fuzz_server_reply(struct fuzz_server *server, struct cursor payload)
{
    buffer_put_text(&server->output, "+$");
    buffer_put(&server->output, payload.next, cursor_left(&payload));
    buffer_printf(&server->output, "#%02x", checksum(payload));
}

bool link_open(struct gdb_socket *link, const char *address, const struct link_peer *peer,
               int64_t deadline_ns, struct error *err)
{
    (void)deadline_ns, (void)err;
    *link = (struct gdb_socket){-1, address, peer};
    return true;
}

bool link_send(struct gdb_socket *link, const void *bytes, size_t size, int64_t deadline_ns,
               struct error *err)
{
    (void)link, (void)deadline_ns, (void)err;
    if (served->hear && size)
        served->hear(served, cursor_over(bytes, size));
    return true;
}

bool link_receive(struct gdb_socket *link, void *bytes, size_t *size, int64_t deadline_ns,
                  int wake_fd, struct error *err)
{
    (void)deadline_ns, (void)wake_fd;
    struct cursor in = cursor_over(served->output.bytes, served->output.size);
    cursor_skip(&in, served->taken);
    *size = MIN(*size, cursor_left(&in));
    cursor_copy(&in, bytes, *size);
    served->taken += *size;
    return *size || served->hear || fail(err, "%s: the server has hung up", link->address);
}
