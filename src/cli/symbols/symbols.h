/* The two things that `cairn symbols` does. */
#pragma once

#include "cli/command.h"
#include "engine/symbol_list.h"

struct symbols_request {
    struct binary *binary;
    bool json, no_inline, no_demangle;
};

/* Lists the functions that match; all, if `pattern` is NULL. */
bool list_functions(struct cli *cli, const struct symbols_request *request, const char *pattern,
                    struct error *err);

/* Names the operands after the first, or else the addresses on standard input. */
bool name_addresses(struct cli *cli, const struct symbols_request *request, struct error *err);
