#include "push/body.h"

#include "base/text.h"
#include "io/json.h"
#include "push/requests.h"

static void put_label(struct json *json, const char *name, const char *value)
{
    json_object(json, NULL);
    json_string(json, "name", name);
    json_string(json, "value", value);
    json_end_object(json);
}

static void put_labels(struct json *json, const struct series *series)
{
    const struct labels *labels = series->labels;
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

static bool put_id(struct json *json, struct error *err)
{
    uint8_t bytes[UUID_BYTES];
    if (!make_profile_id(bytes, err))
        return false;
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

bool body_write(struct buffer *body, const struct series *series, const struct buffer *pprof,
                struct error *err)
{
    AUTO(output) *out = output_to_memory(body, err);
    if (!out)
        return false;
    struct json json = {out};
    json_object(&json, NULL);
    json_array(&json, "series");
    json_object(&json, NULL);
    put_labels(&json, series);
    json_array(&json, "samples");
    if (!put_profile(&json, pprof, err))
        return false;
    json_end_array(&json);
    json_end_object(&json);
    json_end_array(&json);
    json_end_object(&json);
    return output_commit(out, err);
}
