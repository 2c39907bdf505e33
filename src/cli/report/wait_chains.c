#include "cli/report/wait_chains.h"

static const char *function_at(const struct profile *profile, stack_id stack)
{
    struct wait_place_key place = wait_place_of(profile, stack);
    return wait_place_name(profile, &place);
}

void waker_put_name(const struct profile *profile, const struct waker *waker, struct buffer *to)
{
    if (waker->thread)
        buffer_printf(to, "%s in %s", function_at(profile, waker->stack),
                      figures_thread_name(profile, waker->thread));
    else
        buffer_put_text(to, profile_text(profile, waker->cause));
}

static void stack_json(struct json *json, const struct profile *profile, stack_id stack)
{
    json_array(json, "stack");
    for (; stack; stack = profile->stacks.items[stack].caller)
        for (frame_id id = stack_location(profile, stack)->frame; id;
             id = profile->frames.items[id].outer)
            json_string(json, NULL,
                        profile_function_name(profile, profile->frames.items[id].function));
    json_end_array(json);
}

void waker_json(struct json *json, const char *key, const struct profile *profile,
                const struct waker *waker)
{
    json_object(json, key);
    if (waker->thread) {
        figures_json_thread(json, profile, waker->thread);
        json_string(json, "function", function_at(profile, waker->stack));
        stack_json(json, profile, waker->stack);
    } else {
        json_string(json, "thread", profile_text(profile, waker->cause));
        json_string(json, "function", "");
    }
    json_int(json, "weight", waker->weight);
    json_end_object(json);
}

void wait_place_json(struct json *json, const struct profile *profile,
                     const struct wait_place_key *place, string_id object)
{
    json_string(json, "function", wait_place_name(profile, place));
    json_string(json, "call", place->call ? profile_function_name(profile, place->call) : "");
    figures_json_functions(json, "callers", profile, place->callers, PLACE_CALLERS);
    json_string(json, "object", profile_text(profile, object));
}

void longest_waits_print(struct output *out, const struct wait_summary *summary, size_t count)
{
    static const struct table_column COLUMNS[] = {{"#"},
                                                  {"Lasted"},
                                                  {"From"},
                                                  {"TID"},
                                                  {"Function < its callers", ALIGN_SHRINK},
                                                  {"Waited on", ALIGN_SHRINK},
                                                  {"Woken by", ALIGN_SHRINK},
                                                  {0}};
    const struct profile *profile = summary->chosen;
    SCOPED(table) table = {.columns = COLUMNS};
    for (size_t i = 0; i < count; i++) {
        const struct single_wait *wait = &summary->singles.items[i];
        const struct wait_place_key place = wait_place_of(profile, wait->stack);
        const struct waker waker = wait_summary_waker(summary, wait);
        SCOPED(buffer) where = {0}, who = {0};
        place_forks_spell(&summary->forks, profile, &place, &where);
        waker_put_name(summary->all, &waker, &who);
        table_cellf(&table, "%zu", i + 1);
        table_cell_duration(&table, wait->duration_ns);
        table_cellf(&table, "%.6fs", (double)wait->start_ns / NS_PER_SECOND);
        table_cellf(&table, "%.0d", profile->threads.items[wait->thread].tid);
        table_cell_buffer(&table, &where);
        table_cell(&table, profile_text(profile, wait->object));
        table_cell_buffer(&table, &who);
    }
    if (count) {
        table_print(&table, out);
        output_char(out, '\n');
    }
}

static void activity_json(struct json *json, const struct profile *profile,
                          const struct activity *activity)
{
    const struct wait_place_key place = wait_place_of(profile, activity->stack);
    json_object(json, NULL);
    json_string(json, "state", thread_state_name(activity->state));
    wait_place_json(json, profile, &place, activity->object);
    json_int(json, "weight", activity->weight);
    json_end_object(json);
}

static void link_json(struct json *json, const struct profile *profile,
                      const struct chain_link *link)
{
    const struct wait_place_key place = wait_place_of(profile, link->wait.stack);
    figures_json_thread(json, profile, link->wait.thread);
    json_int(json, "time_ns", link->wait.start_ns);
    json_int(json, "duration_ns", link->wait.duration_ns);
    wait_place_json(json, profile, &place, link->wait.object);
    if (link->waker.thread || link->waker.cause)
        waker_json(json, "waker", profile, &link->waker);
    json_array(json, "meanwhile");
    for (size_t i = 0; i < MOST_ACTIVITIES && link->meanwhile[i].weight; i++)
        activity_json(json, profile, &link->meanwhile[i]);
    json_end_array(json);
}

bool longest_waits_json(struct json *json, const struct wait_summary *summary, size_t count,
                        struct error *err)
{
    json_array(json, "longest");
    for (size_t i = 0; i < count; i++) {
        struct wait_chain chain;
        if (!wait_chain_follow(&chain, summary, &summary->singles.items[i], err))
            return false;
        json_object(json, NULL);
        link_json(json, summary->all, chain.links);
        json_array(json, "chain");
        for (size_t link = 1; link < chain.length; link++) {
            json_object(json, NULL);
            link_json(json, summary->all, &chain.links[link]);
            json_end_object(json);
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    return true;
}

/* Writes out `line`, which is anybody's text, and empties it. */
static void end_line(struct output *out, struct buffer *line)
{
    output_safe_text(out, buffer_text(line));
    buffer_clear(line);
    output_buffer(out, line); /* for its failure */
    output_char(out, '\n');
}

static void put_path(struct buffer *line, const struct profile *profile, stack_id stack)
{
    const struct wait_place_key place = wait_place_of(profile, stack);
    buffer_put_text(line, wait_place_name(profile, &place));
    for (size_t i = 0; i < PLACE_CALLERS && place.callers[i]; i++)
        buffer_printf(line, " < %s", profile_function_name(profile, place.callers[i]));
}

static void put_thread(struct buffer *line, const struct profile *profile, thread_id thread)
{
    buffer_printf(line, "%s (%d)", figures_thread_name(profile, thread),
                  profile->threads.items[thread].tid);
}

static void put_object(struct buffer *line, const struct profile *profile, string_id object)
{
    buffer_printf(line, "%s%s", object ? " on " : "", profile_text(profile, object));
}

/* Callers are shown where they tell one line from another. */
static void print_meanwhile(struct output *out, struct buffer *line, const struct profile *profile,
                            const struct activity *activities)
{
    struct wait_place_key places[MOST_ACTIVITIES];
    SCOPED(place_forks) forks = {0};
    for (size_t i = 0; i < MOST_ACTIVITIES; i++) {
        places[i] = wait_place_of(profile, activities[i].stack);
        if (activities[i].state == STATE_BLOCKED)
            line->failed |= !place_forks_add(&forks, &places[i]);
    }
    static const char *const VERBS[] = {"ran", "was blocked", "waited for a CPU", "waited"};
    for (size_t i = 0; i < MOST_ACTIVITIES && activities[i].weight; i++) {
        buffer_printf(line, "  %-10s %s %s", i ? "" : "Meanwhile",
                      VERBS[MIN(activities[i].state, STATE_COUNT)],
                      quantity_duration((double)activities[i].weight).text);
        put_object(line, profile, activities[i].object);
        buffer_put_text(line, " in ");
        if (activities[i].state == STATE_BLOCKED)
            place_forks_spell(&forks, profile, &places[i], line);
        else
            buffer_put_text(line, wait_place_name(profile, &places[i]));
        end_line(out, line);
    }
}

static void print_link(struct output *out, const struct profile *profile,
                       const struct chain_link *link)
{
    SCOPED(buffer) line = {0};
    put_thread(&line, profile, link->wait.thread);
    buffer_printf(&line, " waited %s", quantity_duration((double)link->wait.duration_ns).text);
    put_object(&line, profile, link->wait.object);
    end_line(out, &line);
    buffer_put_text(&line, "  In         ");
    put_path(&line, profile, link->wait.stack);
    end_line(out, &line);
    buffer_put_text(&line, "  Woken by   ");
    if (link->waker.thread) {
        put_thread(&line, profile, link->waker.thread);
        buffer_put_text(&line, " from ");
        put_path(&line, profile, link->waker.stack);
    } else {
        buffer_put_text(&line, link->waker.cause ? profile_text(profile, link->waker.cause)
                                                 : "nothing that was recorded");
    }
    end_line(out, &line);
    print_meanwhile(out, &line, profile, link->meanwhile);
}

bool wait_chain_print(struct output *out, const struct wait_summary *summary, size_t rank,
                      struct error *err)
{
    struct wait_chain chain;
    if (!wait_chain_follow(&chain, summary, &summary->singles.items[rank], err))
        return false;
    for (size_t i = 0; i < chain.length; i++)
        print_link(out, summary->all, &chain.links[i]);
    return true;
}
