/* The tables that all profiles of one OTLP message share. A record is added when it is first asked
 * for, so a message holds only what its samples reach. */
#pragma once

#include "base/numbering.h"
#include "format/common/module_spans.h"
#include "format/otlp/attribute_set.h"

struct dictionary {
    const struct profile *profile;
    const struct module_span *spans;
    struct buffer bytes; /* a whole message at any time; a failure sticks here */

    struct string_pool strings, attributes;
    struct numbering mappings, functions, locations, stacks;
    struct buffer text;
};

void dictionary_init(struct dictionary *dictionary, const struct profile *profile,
                     const struct module_span *spans);
void dictionary_fini(struct dictionary *dictionary);

/* Each gives the index by which records refer to the thing. */
uint32_t dictionary_string(struct dictionary *dictionary, const char *text);
uint32_t dictionary_stack(struct dictionary *dictionary, stack_id stack);
/* Its text has to be safe already. */
uint32_t dictionary_attribute(struct dictionary *dictionary,
                              const struct otlp_attribute *attribute);
