#include "push/body.h"

#include <sys/random.h>

#include "base/text.h"

void bodies_fini(struct bodies *bodies)
{
    output_free(bodies->json.out);
    buffer_fini(&bodies->bytes);
}

static void put_label(struct json *json, const char *name, const char *value)
{
    json_object(json, NULL);
    json_string(json, "name", name);
    json_string(json, "value", value);
    json_end_object(json);
}

static void put_labels(struct json *json, const struct labels *labels, const struct series *series)
{
    json_array(json, "labels");
    put_label(json, "__name__", series->type);
    if (text_equal(series->type, TYPE_MEMORY)) /* or it is taken for Go's running totals */
        put_label(json, "__delta__", "false");
    put_label(json, LABEL_SERVICE, series->service);
    for (size_t i = 0; i < labels->list.count; i++) {
        const struct label *label = &labels->list.items[i];
        if (*label->value && !text_equal(label->name, LABEL_SERVICE))
            put_label(json, label->name, label->value);
    }
    json_end_array(json);
}

/* A UUID of version 4. */
static bool put_id(struct json *json, struct error *err)
{
    uint8_t bytes[16];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return fail_errno(err, "cannot make up an ID");
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    char hex[2 * sizeof bytes + 1];
    text_from_bytes(hex, bytes, sizeof bytes);
    SCOPED(buffer) id = {0};
    buffer_printf(&id, "%.8s-%.4s-%.4s-%.4s-%s", hex, hex + 8, hex + 12, hex + 16, hex + 20);
    json_string(json, "ID", buffer_text(&id));
    return !id.failed || fail_memory(err);
}

static bool put_profile(struct json *json, const struct buffer *pprof, struct error *err)
{
    SCOPED(buffer) packed = {0};
    json_object(json, NULL);
    if (!gzip_append(&packed, pprof))
        return fail_memory(err);
    if (!put_id(json, err))
        return false;
    output_text(json->out, ",\"rawProfile\":\"");
    output_base64(json->out, packed.bytes, packed.size);
    output_char(json->out, '"');
    json_end_object(json);
    return true;
}

static bool begin(struct bodies *bodies, struct error *err)
{
    buffer_clear(&bodies->bytes);
    bodies->profile_bytes = 0;
    bodies->json = (struct json){output_to_memory(&bodies->bytes, err)};
    if (!bodies->json.out)
        return false;
    json_object(&bodies->json, NULL);
    json_array(&bodies->json, "series");
    return true;
}

bool bodies_add(struct bodies *bodies, const struct series *series, const struct buffer *pprof,
                struct error *err)
{
    struct json *json = &bodies->json;
    size_t size = MAX(bodies->profile_bytes, bodies->bytes.size);
    if (size + pprof->size > BODY_PROFILE_BYTES && !bodies_flush(bodies, err))
        return false;
    if (!json->out && !begin(bodies, err))
        return false;
    bodies->profile_bytes += pprof->size;
    json_object(json, NULL);
    put_labels(json, bodies->labels, series);
    json_array(json, "samples");
    if (!put_profile(json, pprof, err))
        return false;
    json_end_array(json);
    json_end_object(json);
    return output_flush(json->out, err);
}

bool bodies_flush(struct bodies *bodies, struct error *err)
{
    if (!bodies->json.out)
        return true;
    json_end_array(&bodies->json);
    json_end_object(&bodies->json);
    AUTO(output) *out = TAKE(bodies->json.out);
    return output_commit(out, err) && bodies->take(bodies->context, &bodies->bytes, err);
}
