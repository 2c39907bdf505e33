/* The example server's load. */
#pragma once

enum { CLIENT_COUNT = 4, MESSAGE_BYTES = 65536 };

/* Sends batches of requests, one a line, on CLIENT_COUNT sockets for that long, or until the
 * server has gone. */
void run_clients(const int *sockets, double seconds);
