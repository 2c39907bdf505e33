/* Marks spans, labels its work, and pauses the recording for a part of it. */
#include <cairn_mark.h>
#include <sys/sdt.h>

#include "../recording/spin.h"

static FRAME void for_north(void)
{
    spin(6);
}

static FRAME void for_south(void)
{
    spin(2);
}

static FRAME void unwanted(void)
{
    spin(100);
}

int main(void)
{
    for (int i = 0; i < 25; i++) {
        cairn_mark_begin("request");
        cairn_mark_label("tenant", "north");
        for_north();
        cairn_mark_label("tenant", "south");
        cairn_mark_begin("query");
        for_south();
        cairn_mark_end("query");
        cairn_mark_label("tenant", NULL);
        cairn_mark_end("request");
        DTRACE_PROBE(shop, served);
    }
    cairn_mark_pause();
    unwanted();
    cairn_mark_resume();
    spin(50);
    return 0;
}
