/* Pushes any profile as one interval that ends now: push_profile URL FOLDER FILE [KEY=VALUE...]
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "format/load.h"
#include "os/clock.h"
#include "push/pusher.h"

/* On a busy machine the server may need longer than one pusher waits at its end. */
static bool deliver(const struct pusher_options *options, struct profile **profile,
                    struct error *err)
{
    for (unsigned tries = 0; tries < 10; tries++) {
        AUTO(pusher) *pusher = pusher_new(options, err);
        if (!pusher)
            return false;
        if (*profile)
            pusher_take(pusher, TAKE(*profile));
        const struct pusher_totals totals = pusher_finish(pusher);
        if (totals.dropped || !totals.waiting)
            return !totals.dropped || fail(err, "dropped: %" PRIu64, totals.dropped);
    }
    return fail(err, "requests were left in the queue");
}

static bool push(char **arguments, struct error *err)
{
    SCOPED(server_url) address = {0};
    SCOPED(labels) labels = {0};
    for (char **label = arguments + 3; *label; label++)
        if (!labels_parse(&labels, *label, err))
            return false;
    AUTO_FD folder = open(arguments[1], O_RDONLY | O_DIRECTORY);
    AUTO(profile) *profile =
        profile_load((const char *const *)arguments + 2, 1, &(struct read_options){0}, err);
    if (!profile || !server_url_parse(&address, arguments[0], protocol_of_url(arguments[0]), err))
        return false;
    const struct credentials none = {0};
    const struct pusher_options options = {
        {&address, .secrets = &none}, &labels, PUSHER_QUEUE_BYTES, folder, arguments[1]};
    profile->wall_start_ns = clock_wall_ns() - profile->duration_ns;
    return deliver(&options, &profile, err);
}

int main(int count, char **arguments)
{
    struct error err = {.message = "too few arguments"};
    if (count > 3 && push(arguments + 1, &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
