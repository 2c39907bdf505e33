#include "clients.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

enum { BATCH_REQUESTS = 100, KEYS = 1000, DOCUMENT_WORDS = 40 };

static void write_word(FILE *out)
{
    fputc(' ', out);
    for (long letters = 3 + random() % 7; letters; letters--)
        fputc('a' + (int)(random() % 26), out);
}

static void write_request(FILE *out)
{
    long kind = random() % 100;
    if (kind < 70) {
        fprintf(out, "GET doc%ld", random() % KEYS);
    } else if (kind < 94) {
        fprintf(out, "PUT doc%ld", random() % KEYS);
        for (int i = 0; i < DOCUMENT_WORDS; i++)
            write_word(out);
    } else if (kind < 98) {
        fputs("SEARCH", out);
        write_word(out);
    } else {
        fputs("TOP", out);
    }
    fputc('\n', out);
}

static size_t make_batch(char *batch)
{
    FILE *out = fmemopen(batch, MESSAGE_BYTES, "w");
    if (!out)
        return 0;
    for (int i = 0; i < BATCH_REQUESTS; i++)
        write_request(out);
    long size = ftell(out);
    fclose(out);
    return (size_t)size;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void run_clients(const int *sockets, double seconds)
{
    static char message[MESSAGE_BYTES];
    for (double end = now() + seconds; now() < end;) {
        size_t size = make_batch(message);
        for (int i = 0; i < CLIENT_COUNT; i++)
            send(sockets[i], message, size, MSG_NOSIGNAL);
        for (int i = 0; i < CLIENT_COUNT; i++)
            if (recv(sockets[i], message, sizeof message, 0) <= 0)
                return;
    }
}
