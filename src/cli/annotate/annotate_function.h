/* Prints one function's cost by source line, or by instruction. */
#pragma once

#include "analysis/annotation.h"
#include "cli/command.h"
#include "elf/search/code_search.h"

enum { DEFAULT_CONTEXT_LINES = 4 };

struct annotate_request {
    bool instructions, json;
    uint64_t context;
    const struct code_search *search;
    bool is_brief; /* `context` applies to instructions too */
};

bool annotate_function(struct annotation *annotation, const struct annotate_request *request,
                       struct cli *cli, struct error *err);
