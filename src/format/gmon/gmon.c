#include "format/gmon/gmon.h"

const struct format format_gmon = {
    .name = "gmon",
    .endings = (const char *const[]){"gmon.out", ".gmon", NULL},
    .one_event = true,
    .binary = true,
    .recognize = gmon_recognize,
    .read = gmon_read,
    .write = gmon_write,
};
