#include "os/container.h"

#include "base/text.h"

#define HEX_DIGITS "0123456789abcdef"
/* Runtimes put a name between these, in "/docker/ID", "crio-ID.scope" or "pod.slice:cri:ID". */
#define SEPARATORS "/-.:\n"
#define POD "pod"
#define MONITOR "conmon-"

enum { ID_DIGITS = 64, UUID_LENGTH = 36, STATIC_POD_DIGITS = 32 };

/* Under systemd, where a dash nests slices, the UID has underscores for its dashes. */
static void find_pod(struct container *found, const char *uid)
{
    size_t length = strspn(uid, HEX_DIGITS "-_");
    if (length != UUID_LENGTH && length != STATIC_POD_DIGITS)
        return;
    *found = (struct container){0};
    for (size_t i = 0; i < length; i++)
        found->pod_uid[i] = uid[i] == '_' ? '-' : uid[i];
}

struct container container_of_cgroup(const char *path)
{
    struct container found = {0};
    for (const char *word = path, *previous = ""; *word; word += strspn(word, SEPARATORS)) {
        size_t length = strcspn(word, SEPARATORS);
        if (text_starts_with(word, POD))
            find_pod(&found, word + strlen(POD));
        else if (length == ID_DIGITS && strspn(word, HEX_DIGITS) == ID_DIGITS &&
                 !text_starts_with(previous, MONITOR)) /* which runs beside the container */
            memcpy(found.id, word, ID_DIGITS);
        previous = word;
        word += length;
    }
    return found;
}

void container_put_path(const struct container *container, struct buffer *path)
{
    if (*container->pod_uid)
        buffer_printf(path, POD "%s/", container->pod_uid);
    buffer_put_text(path, container->id);
}
