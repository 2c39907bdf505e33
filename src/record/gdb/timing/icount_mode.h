/*
 * How QEMU's clock runs, as its option -icount sets it. No command reports that option, and while
 * the firmware sets no timer, the modes behave alike. But the monitor names the host's thread that
 * runs the cores, so the option is read from that thread's command line.
 */
#pragma once

#include "record/gdb/remote/rsp_client.h"

enum icount_mode {
    ICOUNT_NONE,       /* also for any other server */
    ICOUNT_SLEEP_ON,   /* a sleep takes as much of the host's time as of the target's */
    ICOUNT_SLEEP_OFF,  /* the clock jumps to the next timer at each sleep, step and breakpoint */
    ICOUNT_AUTO_SHIFT, /* the slower QEMU runs, the more time an instruction takes */
    ICOUNT_UNKNOWN,    /* QEMU runs elsewhere, or reads options from a file */
};

enum icount_mode icount_mode_read(struct rsp_client *client);
