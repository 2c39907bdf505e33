#include "record/linux/bpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"

/* Before Linux 6.4 a longer log loses its end. It is written only after a refusal. */
#define VERIFIER_LOG_BYTES (4 * MIB)

/* The kernel's buffer holds twice this. So no thread's output overflows it, which would run the
 * program for that thread again. */
#define ITERATOR_READ_BYTES (16 * KIB)

/* The log lists the instructions, then the objection, then statistics. NULL if it has none. */
static const char *find_objection(char *log)
{
    const char *last = NULL;
    for (const char *line; (line = strsep(&log, "\n")) && !text_starts_with(line, "processed ");)
        last = *line ? line : last;
    return last;
}

static bool fail_to_load(const struct bpf_image *image, char *log, struct error *err)
{
    if (is_resource_error(errno))
        return fail_errno(err, "cannot load the BPF program");
    char cause[128];
    libbpf_strerror(errno, cause, sizeof cause);
    const char *objection = find_objection(log);
    if (objection)
        return fail(err,
                    "the verifier refused Cairn's BPF program with \"%s\", which is a fault in "
                    "Cairn if the kernel has %s",
                    objection, image->needs);
    return fail(err, "the kernel refused the BPF program, which needs %s (%s)", image->needs,
                cause);
}

struct bpf_object *bpf_load(const struct bpf_image *image,
                            bool (*load)(struct bpf_object *object, void *context), void *context,
                            struct error *err)
{
    AUTO_FREE char *log = malloc(VERIFIER_LOG_BYTES);
    if (!log)
        return as_null(fail_memory(err));
    *log = '\0';
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = image->name, .kernel_log_buf = log,
                .kernel_log_size = VERIFIER_LOG_BYTES);
    libbpf_print_fn_t printer = libbpf_set_print(NULL);
    struct bpf_object *object = bpf_object__open_mem(image->bytes, image->size, &options);
    if (!object || !load(object, context)) {
        fail_to_load(image, log, err);
        bpf_object__close(TAKE(object));
    }
    libbpf_set_print(printer);
    return object;
}

bool bpf_iterate(const struct bpf_link *iterator, struct buffer *out)
{
    buffer_clear(out);
    AUTO_FD fd = bpf_iter_create(bpf_link__fd(iterator));
    for (uint8_t *room; fd >= 0 && (room = buffer_reserve(out, ITERATOR_READ_BYTES));) {
        ssize_t size = read(fd, room, ITERATOR_READ_BYTES);
        if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
            return size == 0;
        out->size += (size_t)MAX(size, 0);
    }
    return false;
}
