/* long_chain COUNT same|own: one after another, COUNT processes spin for 4 ms under a thousand
 * distinct functions. They have the same name, or each its own. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

/* clang-format off */
#define FOUR(each, n) each(n##0) each(n##1) each(n##2) each(n##3)
#define SIXTEEN(each, n) FOUR(each, n##0) FOUR(each, n##1) FOUR(each, n##2) FOUR(each, n##3)
#define MORE(each, n) SIXTEEN(each, n##0) SIXTEEN(each, n##1) SIXTEEN(each, n##2) SIXTEEN(each, n##3)
#define MANY(each, n) MORE(each, n##0) MORE(each, n##1) MORE(each, n##2) MORE(each, n##3)
#define THOUSAND(each, n) MANY(each, n##0) MANY(each, n##1) MANY(each, n##2) MANY(each, n##3)
/* clang-format on */

static void (*const *next)(void);

#define DEFINE(name)             \
    static FRAME void name(void) \
    {                            \
        (*next++)();             \
    }
#define LIST(name) name,

THOUSAND(DEFINE, link)

static FRAME void last(void)
{
    spin(4);
}

static void (*const CHAIN[])(void) = {THOUSAND(LIST, link) last};

int main(int argc, char **argv)
{
    for (int i = 0; argc > 2 && i < atoi(argv[1]); i++) {
        if (fork() == 0) {
            char name[16];
            snprintf(name, sizeof name, "own%d", i);
            prctl(PR_SET_NAME, strcmp(argv[2], "own") == 0 ? name : argv[2]);
            next = CHAIN + 1;
            CHAIN[0]();
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}
