/* Where the server is. */
#pragma once

#include "base/buffer.h"

/* All zeros before parsing. */
struct server_url {
    char *url;    /* of the route that takes profiles */
    char *origin; /* the scheme, host and port: all that a message may show */
    bool is_encrypted, is_loopback;
};

void server_url_fini(struct server_url *address);

/* Takes the server's URL, with or without the route. A refusal does not repeat the text. */
bool server_url_parse(struct server_url *address, const char *text, struct error *err);
