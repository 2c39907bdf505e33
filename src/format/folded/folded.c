#include "format/folded/folded.h"

const struct format format_folded = {
    .name = "folded",
    .endings = (const char *const[]){".folded", ".collapsed", ".txt", NULL},
    .one_event = true,
    .recognize = folded_recognize,
    .read = folded_read,
    .write = folded_write,
};
