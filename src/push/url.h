/* Where the server is. */
#pragma once

#include "base/buffer.h"

enum protocol { PROTOCOL_PYROSCOPE, PROTOCOL_OTLP };

/* All zeros before parsing. */
struct server_url {
    enum protocol protocol;
    char *url;    /* of the route that takes profiles */
    char *origin; /* the scheme, host and port: all that a message may show */
    bool is_encrypted, is_loopback;
};

void server_url_fini(struct server_url *address);

/* OTLP if the URL ends in its route. */
enum protocol protocol_of_url(const char *text);

/* Takes the server's URL, with or without the route. A refusal does not repeat the text. */
bool server_url_parse(struct server_url *address, const char *text, enum protocol protocol,
                      struct error *err);

/* The same, but adds no route. */
bool server_url_parse_whole(struct server_url *address, const char *text, enum protocol protocol,
                            struct error *err);
