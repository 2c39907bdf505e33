#include "record/linux/events/pmu.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/suggest.h"
#include "base/text.h"
#include "os/dir.h"

enum { PMU_TYPE_SHIFT = 32, MOST_CPUS = 8192 };

/* Without its line's end; NULL if it is not there. */
static char *read_file(struct buffer *text, const char *root, const char *pmu, const char *folder,
                       const char *name)
{
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/%s/%s%s", root, pmu, folder, name);
    if (!kernel_file_read(text, AT_FDCWD, buffer_text(&path)))
        return NULL;
    *strchrnul((char *)text->bytes, '\n') = '\0';
    return (char *)text->bytes;
}

bool pmu_read_type(const char *root, const char *pmu, uint32_t *type)
{
    SCOPED(buffer) text = {0};
    const char *number = read_file(&text, root, pmu, "", "type");
    *type = number ? (uint32_t)strtoul(number, NULL, 10) : 0;
    return number;
}

static void offer_folder(struct near_names *near, const char *root, const char *pmu,
                         const char *folder)
{
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/%s/%s", root, pmu, folder);
    SCOPED(dir_listing) listing = {0};
    if (!dir_listing_init(&listing, AT_FDCWD, buffer_text(&path)))
        return;
    for (const struct dirent *entry; (entry = dir_listing_next(&listing));)
        if (!strchr(entry->d_name, '.'))
            near_names_offer(near, entry->d_name);
}
static __u64 *word_named(struct perf_event_attr *attr, const char *name)
{
    return text_equal(name, "config")    ? &attr->config
           : text_equal(name, "config1") ? &attr->config1
           : text_equal(name, "config2") ? &attr->config2
                                         : NULL;
}

/* A format such as "config:0-7,32-35" gives the bits that a value fills, lowest first. */
static bool set_bits(struct perf_event_attr *attr, char *format, uint64_t value)
{
    __u64 *word = word_named(attr, strsep(&format, ":"));
    for (char *range; word && (range = strsep(&format, ","));) {
        unsigned long bit = strtoul(range, &range, 10),
                      last = *range == '-' ? strtoul(range + 1, NULL, 10) : bit;
        for (; bit <= MIN(last, 63); bit++, value >>= 1)
            *word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
    }
    return word && !value;
}

struct term_parser {
    struct perf_event_attr *attr;
    const char *root, *pmu;
    struct error *err;
};

static bool set_term(const struct term_parser *parser, char *term)
{
    SCOPED(buffer) text = {0};
    const char *name = strsep(&term, "=");
    char *end = NULL, *format = read_file(&text, parser->root, parser->pmu, "format/", name);
    uint64_t value = term ? strtoull(term, &end, 0) : 1;
    __u64 *word = word_named(parser->attr, name);
    if (!word && !format) {
        SCOPED(near_names) near = {name};
        offer_folder(&near, parser->root, parser->pmu, "format");
        offer_folder(&near, parser->root, parser->pmu, "events");
        return near_names_fail(&near, "that PMU has no term or event", "`perf list pmu` lists them",
                               parser->err);
    }
    if (word)
        *word = value;
    return ((!term || (end != term && !*end)) && (word || set_bits(parser->attr, format, value))) ||
           fail_usage(parser->err, "the term %s cannot be '%s'; give a number that fits it", name,
                      term ? term : "");
}

/* An event's name stands for the terms in its file. */
bool pmu_parse_terms(struct perf_event_attr *attr, const char *root, const char *pmu,
                     const char *terms, struct error *err)
{
    if (!pmu_read_type(root, pmu, &attr->type)) {
        SCOPED(near_names) near = {pmu};
        offer_folder(&near, root, "", "");
        return near_names_fail(&near, "this machine has no PMU", "they are listed in " PMU_FOLDER,
                               err);
    }
    const struct term_parser parser = {attr, root, pmu, err};
    AUTO_FREE char *copy = strdup(terms);
    bool ok = copy || fail_memory(err);
    for (char *rest = copy, *term; ok && (term = strsep(&rest, ","));) {
        SCOPED(buffer) text = {0};
        char *meaning = read_file(&text, root, pmu, "events/", term);
        for (char *parts = meaning ? meaning : term, *part; ok && (part = strsep(&parts, ","));)
            ok = set_term(&parser, part);
    }
    return ok;
}

void core_pmus_fini(struct core_pmus *pmus)
{
    vector_fini(&pmus->types);
}

/* Only the PMU of a kind of core lists its `cpus`. */
static bool add_pmu(struct core_pmus *pmus, const char *root, const char *pmu)
{
    SCOPED(buffer) path = {0};
    SCOPED(id_list) cpus = {0};
    uint32_t type;
    buffer_printf(&path, "%s/%s/cpus", root, pmu);
    if (!id_list_read_file(&cpus, AT_FDCWD, buffer_text(&path)) || !pmu_read_type(root, pmu, &type))
        return false;
    for (size_t i = 0; i < cpus.ids.count; i++) {
        size_t cpu = (size_t)cpus.ids.items[i];
        if (cpu < MOST_CPUS && vector_resize(&pmus->types, MAX(pmus->types.count, cpu + 1)))
            pmus->types.items[cpu] = type;
    }
    return cpus.ids.count;
}

void core_pmus_init(struct core_pmus *pmus, const char *root)
{
    size_t count = 0;
    SCOPED(dir_listing) listing = {0};
    if (!dir_listing_init(&listing, AT_FDCWD, root))
        return;
    for (const struct dirent *entry; (entry = dir_listing_next(&listing));)
        count += add_pmu(pmus, root, entry->d_name);
    if (count < 2)
        pmus->types.count = 0;
}

bool core_pmus_adapt(const struct core_pmus *pmus, struct perf_event_attr *attr, bool names_pmu,
                     int cpu)
{
    uint32_t own = (size_t)cpu < pmus->types.count ? pmus->types.items[cpu] : 0;
    if (!own || attr->type == PERF_TYPE_SOFTWARE)
        return true;
    if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
        attr->config |= (uint64_t)own << PMU_TYPE_SHIFT;
    else if (attr->type == PERF_TYPE_RAW && !names_pmu)
        attr->type = own;
    for (size_t i = 0; attr->type != own && i < pmus->types.count; i++)
        if (attr->type && attr->type == pmus->types.items[i])
            return false;
    return true;
}
