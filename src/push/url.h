/* Where the server is. */
#pragma once

#include "base/buffer.h"

/* All zeros before parsing. */
struct address {
    char *url;    /* of the route that takes profiles */
    char *origin; /* the scheme, host and port: all that a message may show */
    bool is_encrypted, is_loopback;
};

void address_fini(struct address *address);

/* Takes the server's URL, with or without the route. A refusal does not repeat the text. */
bool address_parse(struct address *address, const char *text, struct error *err);
