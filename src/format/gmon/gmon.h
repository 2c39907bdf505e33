/*
 * gprof's gmon.out: a header, then tagged records with nothing aligned. The file states neither its
 * byte order nor the size of an address: both are those of the ELF file.
 *
 *     histogram   low, high (excluded), u32 bins, u32 counts a unit, unit, its letter, u16 a bin
 *     arc         an address in the caller, one in the callee, u32 count
 *     blocks      u32 number; then for each an address, and a count of an address's size
 *
 * The BSD layout, which the ports of -pg to bare metal write, is only read. It has no tags:
 *
 *     histogram   low, high, u32 bytes up to the arcs, u32 version, u32 rate, 12 spare, u16 a bin
 *     arcs        as above, with a count of an address's size
 */
#pragma once

#include "base/numbers.h"
#include "format/format.h"

#define GMON_MAGIC "gmon"
#define GMON_SECONDS "seconds"

enum {
    GMON_VERSION = 1,
    GMON_SPARE_BYTES = 12,
    GMON_UNIT_BYTES = 15,
    GMON_SMALLEST_BIN = 2, /* gprof counts addresses in steps of this many bytes */
};

enum gmon_tag { GMON_HISTOGRAM, GMON_ARC, GMON_BLOCKS };

bool gmon_write(const struct profile *profile, struct output *out,
                const struct write_options *options, struct error *err);
