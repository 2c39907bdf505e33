/* Stands in for the libdebuginfod of elfutils 0.192, which does not call back while its server is
 * silent. */
#include <unistd.h>

static int client;

void *debuginfod_begin(void)
{
    return &client;
}

int debuginfod_find_debuginfo(void)
{
    return pause();
}

static void nothing(void)
{
}

#define IGNORED(name) void debuginfod_##name(void) __attribute__((alias("nothing")))
IGNORED(end);
IGNORED(find_executable);
IGNORED(get_url);
IGNORED(set_progressfn);
IGNORED(set_user_data);
