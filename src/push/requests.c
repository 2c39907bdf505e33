#include "push/requests.h"

#include <sys/random.h>

void requests_fini(struct requests *requests)
{
    for (size_t i = 0; i < requests->bodies.count; i++)
        buffer_fini(&requests->bodies.items[i]);
    vector_fini(&requests->bodies);
}

bool requests_take(struct requests *requests, struct buffer *body, struct error *err)
{
    if (body->failed || !vector_push(&requests->bodies, *body))
        return fail_memory(err);
    *body = (struct buffer){0};
    return true;
}

bool make_profile_id(uint8_t id[UUID_BYTES], struct error *err)
{
    if (getrandom(id, UUID_BYTES, 0) != UUID_BYTES)
        return fail_errno(err, "cannot make up an ID");
    id[6] = (id[6] & 0x0f) | 0x40; /* version 4 */
    id[8] = (id[8] & 0x3f) | 0x80;
    return true;
}
