#include "format/folded/folded.h"

const struct format format_folded = {
    .name = "folded",
    .endings = (const char *const[]){".folded", ".collapsed", ".txt", NULL},
    .recognize = folded_recognize,
    .read = folded_read,
    .write = folded_write,
};
