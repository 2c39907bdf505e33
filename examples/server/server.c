/*
 * server [SECONDS]: a document store with an event loop and a handler for each kind of request, to
 * have something to profile. It brings its own clients, and opens no port.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clients.h"
#include "store.h"

static void handle_get(struct store *store, char *key, FILE *reply)
{
    struct document *document = store_get(store, key);
    if (!document || checksum(document->text) != document->checksum) {
        fputs("MISSING\n", reply);
        return;
    }
    document->reads++;
    fprintf(reply, "OK %s\n", document->text);
}

static void handle_put(struct store *store, char *text, FILE *reply)
{
    const char *key = strsep(&text, " ");
    fputs(text && store_put(store, key, text) ? "OK\n" : "REFUSED\n", reply);
}

static void handle_search(struct store *store, char *word, FILE *reply)
{
    fprintf(reply, "OK %zu\n", store_search(store, word));
}

static void handle_top(struct store *store, char *nothing, FILE *reply)
{
    const struct document *top = store_most_read(store);
    fprintf(reply, "OK %s\n", top ? top->key : nothing);
}

static const struct route {
    const char *verb;
    void (*handle)(struct store *store, char *argument, FILE *reply);
} ROUTES[] = {
    {"GET", handle_get},
    {"PUT", handle_put},
    {"SEARCH", handle_search},
    {"TOP", handle_top},
};

static const struct route *find_route(const char *verb)
{
    for (size_t i = 0; i < sizeof ROUTES / sizeof ROUTES[0]; i++)
        if (strcmp(verb, ROUTES[i].verb) == 0)
            return &ROUTES[i];
    return NULL;
}

/* 0 once the client has left. */
static int serve_client(struct store *store, int client)
{
    static char requests[MESSAGE_BYTES + 1], replies[MESSAGE_BYTES];
    ssize_t size = recv(client, requests, MESSAGE_BYTES, 0);
    FILE *reply = size > 0 ? fmemopen(replies, sizeof replies, "w") : NULL;
    if (!reply)
        return 0;
    requests[size] = '\0';
    for (char *rest = requests, *request; (request = strsep(&rest, "\n"));) {
        const struct route *route = find_route(strsep(&request, " "));
        if (route)
            route->handle(store, request ? request : (char[]){""}, reply);
    }
    size = ftell(reply);
    fclose(reply);
    return send(client, replies, (size_t)size, MSG_NOSIGNAL) == size;
}

static void event_loop(struct store *store, int poller)
{
    for (int connected = CLIENT_COUNT; connected;) {
        struct epoll_event ready[CLIENT_COUNT];
        int count = epoll_wait(poller, ready, CLIENT_COUNT, -1);
        for (int i = 0; i < count; i++) {
            if (!serve_client(store, ready[i].data.fd)) {
                epoll_ctl(poller, EPOLL_CTL_DEL, ready[i].data.fd, NULL);
                connected--;
            }
        }
    }
}

static void start_clients(int poller, double seconds)
{
    int served[CLIENT_COUNT], sockets[CLIENT_COUNT];
    for (int i = 0; i < CLIENT_COUNT; i++) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0 ||
            epoll_ctl(poller, EPOLL_CTL_ADD, ends[0],
                      &(struct epoll_event){EPOLLIN, {.fd = ends[0]}}) != 0)
            err(EXIT_FAILURE, "cannot connect a client");
        served[i] = ends[0];
        sockets[i] = ends[1];
    }
    if (fork() == 0) {
        prctl(PR_SET_NAME, "clients");
        for (int i = 0; i < CLIENT_COUNT; i++)
            close(served[i]);
        run_clients(sockets, seconds);
        exit(EXIT_SUCCESS);
    }
    for (int i = 0; i < CLIENT_COUNT; i++)
        close(sockets[i]);
}

int main(int argc, char **argv)
{
    int poller = epoll_create1(0);
    start_clients(poller, argc > 1 ? strtod(argv[1], NULL) : 3);
    struct store *store = store_new();
    if (!store)
        err(EXIT_FAILURE, "cannot make the store");
    event_loop(store, poller);
    store_free(store);
    wait(NULL);
    return EXIT_SUCCESS;
}
