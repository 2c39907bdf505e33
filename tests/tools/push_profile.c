/* Pushes any profile as one interval that begins now: push_profile URL FOLDER FILE [KEY=VALUE...]
 */
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "format/load.h"
#include "push/pusher.h"

static bool push(char **arguments, struct error *err)
{
    SCOPED(address) address = {0};
    SCOPED(labels) labels = {0};
    for (char **label = arguments + 3; *label; label++)
        if (!labels_parse(&labels, *label, err))
            return false;
    AUTO_FD folder = open(arguments[1], O_RDONLY | O_DIRECTORY);
    AUTO(profile) *profile =
        profile_load((const char *const *)arguments + 2, 1, &(struct read_options){0}, err);
    if (!profile || !address_parse(&address, arguments[0], err))
        return false;
    const struct secrets none = {0};
    const struct pusher_options options = {
        {&address, NULL, &none}, &labels, PUSHER_QUEUE_BYTES, folder, arguments[1]};
    AUTO(pusher) *pusher = pusher_new(&options, err);
    if (!pusher)
        return false;
    profile->wall_start_ns = clock_wall_ns();
    pusher_take(pusher, TAKE(profile));
    return !pusher_finish(pusher).dropped || fail(err, "requests were dropped");
}

int main(int count, char **arguments)
{
    struct error err = {.message = "too few arguments"};
    if (count > 3 && push(arguments + 1, &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
