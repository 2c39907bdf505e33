/* The labels that tell one machine's or service's profiles from another's on the server. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#define LABEL_HOST "host"
#define LABEL_SERVICE "service_name"
#define LABEL_PROCESS "process" /* on each sample, unless it is set for all */

struct label {
    const char *name;
    const char *spelling; /* the name as it was given, dots and all, which OTLP keeps */
    const char *value; /* safe text, as by text_put_safe(); "" means that the label is left out */
};

/* All zeros is empty. */
struct labels {
    VECTOR(struct label) list;
    struct arena texts;
};

void labels_fini(struct labels *labels);

/* Replaces an earlier value. Dots, dashes and slashes in the name become underscores. What a server
 * would refuse is a usage error. */
bool labels_set(struct labels *labels, const char *spelling, const char *value, struct error *err);

/* The same, but an earlier value stays. */
bool labels_set_default(struct labels *labels, const char *spelling, const char *value,
                        struct error *err);

/* labels_set() for "NAME=VALUE". */
bool labels_parse(struct labels *labels, const char *text, struct error *err);

/* NULL if it was never set. */
const char *labels_value(const struct labels *labels, const char *name);

/* Replaces each character that no name may hold by an underscore. */
void label_sanitize_name(char *name);
