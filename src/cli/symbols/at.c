#include <inttypes.h>

#include "cli/options.h"
#include "cli/symbols/symbols.h"
#include "format/common/lines.h"
#include "io/json.h"
#include "symbolize/frames/location_batch.h"

struct inquiry {
    const struct symbols_request *request;
    struct output *out;
    VECTOR(uint64_t) addresses;
};

static void inquiry_fini(struct inquiry *inquiry)
{
    vector_fini(&inquiry->addresses);
}

static bool add_address(struct inquiry *inquiry, const char *word, struct error *err)
{
    uint64_t address;
    if (!address_from_text(word, &address))
        return fail(err, "'%.40s' is not an address; write hexadecimal, such as 0x1a40", word);
    return vector_push(&inquiry->addresses, address) || fail_memory(err);
}

/* The innermost one to show; 0 for an address that is not in the binary's code. */
static frame_id first_frame(const struct inquiry *inquiry, const struct profile *profile,
                            location_id location)
{
    const struct location *row = &profile->locations.items[location];
    const struct segment *segment = binary_segment_at(inquiry->request->binary, row->address);
    frame_id frame = segment && segment->executable ? row->frame : 0;
    while (inquiry->request->no_inline && profile->frames.items[frame].outer)
        frame = profile->frames.items[frame].outer;
    return frame;
}

static const char *shown_name(const struct inquiry *inquiry, const struct profile *profile,
                              const struct frame *frame)
{
    const struct function *function = &profile->functions.items[frame->function];
    return profile_text(profile, inquiry->request->no_demangle ? function->linkage_name
                                                               : function->full_name);
}

static void print_frame(const struct inquiry *inquiry, const struct profile *profile,
                        const struct frame *frame)
{
    output_safe_text(inquiry->out, shown_name(inquiry, profile, frame));
    output_text(inquiry->out, frame->outer ? " [i]" : "");
    if (frame->file) {
        output_text(inquiry->out, " at ");
        output_safe_text(inquiry->out, profile_text(profile, frame->file));
        output_printf(inquiry->out, ":%" PRIu32, frame->line);
    }
    output_char(inquiry->out, '\n');
}

static void print_text(const struct inquiry *inquiry, const struct profile *profile)
{
    for (size_t i = 0; i < inquiry->addresses.count; i++) {
        frame_id first = first_frame(inquiry, profile, (location_id)i + 1);
        output_printf(inquiry->out, "0x%08" PRIx64 "  %s", inquiry->addresses.items[i],
                      first ? "" : "[unknown]\n");
        for (frame_id id = first; id; id = profile->frames.items[id].outer) {
            output_text(inquiry->out, id == first ? "" : "            ");
            print_frame(inquiry, profile, &profile->frames.items[id]);
        }
    }
}

static void json_frames(struct json *json, const struct inquiry *inquiry,
                        const struct profile *profile, frame_id first)
{
    json_array(json, "frames");
    for (frame_id id = first; id; id = profile->frames.items[id].outer) {
        const struct frame *frame = &profile->frames.items[id];
        json_object(json, NULL);
        json_string(json, "name", shown_name(inquiry, profile, frame));
        json_string(json, "file", profile_text(profile, frame->file));
        json_int(json, "line", frame->line);
        json_end_object(json);
    }
    json_end_array(json);
}

static void print_json(const struct inquiry *inquiry, const struct profile *profile)
{
    struct json json = {.out = inquiry->out};
    json_array(&json, NULL);
    for (size_t i = 0; i < inquiry->addresses.count; i++) {
        json_object(&json, NULL);
        json_address(&json, "address", inquiry->addresses.items[i]);
        json_frames(&json, inquiry, profile, first_frame(inquiry, profile, (location_id)i + 1));
        json_end_object(&json);
    }
    json_end_array(&json);
}

static bool answer(struct inquiry *inquiry, struct error *err)
{
    AUTO(profile) *profile =
        profile_of_addresses(inquiry->request->binary, inquiry->addresses.items,
                             inquiry->addresses.count, SYMBOLIZE_LINES, err);
    if (!profile)
        return false;
    (inquiry->request->json ? print_json : print_text)(inquiry, profile);
    inquiry->addresses.count = 0;
    return output_flush(inquiry->out, err);
}

static bool add_line(struct inquiry *inquiry, char *line, struct error *err)
{
    char *rest;
    for (char *word = strtok_r(line, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest))
        if (!add_address(inquiry, word, err))
            return false;
    return true;
}

/* One batch reads each unit of debug information once. Typed lines are answered one by one. */
static bool read_addresses(struct inquiry *inquiry, const struct monitor *monitor,
                           struct error *err)
{
    AUTO(input) *input = input_open("-", err);
    if (!input)
        return false;
    bool is_typed = isatty(STDIN_FILENO) && !inquiry->request->json;
    SCOPED(lines) lines = lines_over(input, monitor);
    for (char *line; (line = lines_next(&lines));) {
        if (!line_is_remark(line) && !add_line(inquiry, line, err))
            return fail_in(err, "%s, line %" PRIu64, input_name(input), lines.number);
        if (is_typed && !answer(inquiry, err))
            return false;
    }
    return lines_finish(&lines, "an address", err);
}

bool name_addresses(struct cli *cli, const struct symbols_request *request, struct error *err)
{
    SCOPED(inquiry) inquiry = {request, cli->out};
    for (size_t i = 1; i < cli->operand_count; i++)
        if (!add_address(&inquiry, cli->operands[i], err))
            return false;
    return (cli->operand_count > 1 || read_addresses(&inquiry, cli->monitor, err)) &&
           answer(&inquiry, err);
}
