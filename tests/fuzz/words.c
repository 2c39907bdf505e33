/* What users type: options, quantities, moments, patterns, addresses, and the names of events,
 * registers and intervals. */
#include "base/numbers.h"
#include "base/quantity.h"
#include "fuzz/targets.h"
#include "query/filter/pattern.h"
#include "query/filter/select.h"
#include "query/filter/time_range.h"
#include "record/gdb/remote/socket.h"
#include "record/linux/events/event_parse.h"
#include "store/interval_name.h"
#include "support/c/named_registers.h"
#include "support/c/random_profile.h"
#include "support/c/unit.h"
#include "symbolize/short_names.h"

static void read_quantities(const char *word)
{
    int64_t duration_ns;
    uint64_t bytes;
    double percent;
    if (quantity_parse_duration(word, &duration_ns))
        require(duration_ns >= 0 && *quantity_duration((double)duration_ns).text);
    if (quantity_parse_size(word, &bytes))
        require(*quantity_bytes((double)bytes).text);
    if (quantity_parse_percent(word, &percent))
        require(percent >= 0 && *quantity_share(percent, 100).text);
}

static void read_gdb_address(const char *word)
{
    const char *port = NULL;
    struct error err = {0};
    AUTO_FREE char *host = gdb_socket_parse_host(word, &port, &err);
    require(host ? *host && *port && port[-1] == ':' : err.message[0]);
}

static void select_by(struct profile *profile, const char *word, size_t choice)
{
    struct selection selection = {0};
    struct word_list *lists[] = {&selection.events, &selection.processes, &selection.threads,
                                 &selection.focus,  &selection.hide,      &selection.where,
                                 &selection.spans};
    *lists[choice % COUNT_OF(lists)] = (struct word_list){&word, 1};
    struct error err = {0};
    require(profile_select(profile, &selection, NULL, &err) || err.message[0]);
    profile_select(profile, &(struct selection){.from = choice % 2 ? word : NULL, .to = word}, NULL,
                   NULL);
}

static void read_word(struct cursor in)
{
    SCOPED(buffer) text = {0};
    const char *word = fuzz_text(&text, in);
    interval_name_parse(word, &(struct interval_span){0});
    summary_name_parse(word, &(struct interval_span){0});
    read_quantities(word);
    read_gdb_address(word);
    event_from_name(&(struct perf_event_attr){0}, word, "/nonexistent", NULL);
    event_is_probe(word);
    unwind_regs_set_named(&(struct unwind_regs){.arch = text.size % ARCH_COUNT}, word, 1);

    AUTO(profile) *profile = profile_new(NULL);
    random_profile_grow(profile, &(uint64_t){0}, 8);
    require(profile_finalize(profile, NULL) && profile_shorten_names(profile, NULL));
    profile->wall_start_ns = 1767323045 * NS_PER_SECOND;
    struct error err = {0};
    require(time_range_parse(profile, word, NULL, &(struct time_range){0}, &err) || err.message[0]);
    pattern_resolve_function(profile, word, &(function_id){0}, NULL);
    select_by(profile, word, hash_bytes(text.bytes, text.size));
}

void fuzz_words(struct cursor in)
{
    static void (*const READERS[])(struct cursor) = {read_word, fuzz_options, fuzz_symbols_at};
    size_t choice = cursor_u8(&in) % COUNT_OF(READERS);
    READERS[choice](in);
}
