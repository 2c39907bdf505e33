#include "record/gdb/remote/target_xml.h"

#include <expat.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"

enum { MOST_DOCUMENTS = 64, MOST_REGISTERS = 65536, LARGEST_REGISTER_BITS = 65536 };

struct reader {
    struct target_xml *description;
    target_xml_fetch *fetch;
    void *context;
    struct error *err;
    bool failed, in_architecture;
    unsigned documents;
    uint32_t next_number;
};

void target_xml_fini(struct target_xml *description)
{
    vector_fini(&description->registers);
}

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (text_equal(attributes[0], name))
            return attributes[1];
    return "";
}

static bool read_register(struct reader *reader, const char **attributes)
{
    struct target_xml *description = reader->description;
    const char *name = attribute(attributes, "name"), *given = attribute(attributes, "regnum");
    unsigned long number = *given ? strtoul(given, NULL, 0) : reader->next_number;
    unsigned long bits = strtoul(attribute(attributes, "bitsize"), NULL, 0);
    if (number >= MOST_REGISTERS || description->registers.count >= MOST_REGISTERS || !bits ||
        bits > LARGEST_REGISTER_BITS)
        return fail(reader->err, "the register '%s' has no usable number or size", name);
    reader->next_number = number + 1;
    description->is_cortex_m |= strcasecmp(name, "xpsr") == 0;
    if (text_equal(name, "mcycle"))
        description->cycles_number = number;
    struct described_register row = {number, (bits + 7) / 8,
                                     unwind_register_number(description->arch, name)};
    return vector_push(&description->registers, row) || fail_memory(reader->err);
}

static bool parse(struct reader *reader, const char *name, const struct buffer *text);

static bool read_include(struct reader *reader, const char *name)
{
    SCOPED(buffer) text = {0};
    if (++reader->documents > MOST_DOCUMENTS)
        return fail(reader->err, "it passes the limit of %d documents", MOST_DOCUMENTS);
    if (!reader->fetch(reader->context, name, &text))
        return fail(reader->err, "it includes %s, which the server does not give", name);
    return parse(reader, name, &text);
}

static void on_start(void *context, const char *element, const char **attributes)
{
    struct reader *reader = context;
    reader->in_architecture = text_equal(element, "architecture");
    if (reader->failed)
        return;
    if (text_equal(element, "reg"))
        reader->failed = !read_register(reader, attributes);
    else if (text_equal(element, "xi:include"))
        reader->failed = !read_include(reader, attribute(attributes, "href"));
}

static void on_end(void *context, const char *element)
{
    (void)element;
    ((struct reader *)context)->in_architecture = false;
}

static void on_text(void *context, const char *text, int length)
{
    struct reader *reader = context;
    char *name = reader->description->architecture;
    size_t used = strlen(name);
    if (reader->in_architecture)
        snprintf(name + used, sizeof reader->description->architecture - used, "%.*s", length,
                 text);
}

static bool parse(struct reader *reader, const char *name, const struct buffer *text)
{
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser)
        return fail_memory(reader->err);
    XML_SetUserData(parser, reader);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_Parse(parser, (const char *)text->bytes, (int)text->size, true);
    enum XML_Error code = XML_GetErrorCode(parser);
    XML_ParserFree(parser);
    return !reader->failed &&
           (code == XML_ERROR_NONE || fail(reader->err, "%s: %s", name, XML_ErrorString(code)));
}

static int compare_numbers(const void *a, const void *b)
{
    const struct described_register *first = a, *second = b;
    return COMPARE(first->number, second->number);
}

bool target_xml_read(struct target_xml *description, target_xml_fetch *fetch, void *context,
                     struct error *err)
{
    struct reader reader = {description, fetch, context, err};
    SCOPED(buffer) text = {0};
    if (fetch(context, "target.xml", &text) && text.size && !parse(&reader, "target.xml", &text))
        return false;
    vector_sort(&description->registers, compare_numbers);
    return true;
}

static bool assume(struct target_xml *description, uint32_t number, uint32_t size, const char *name)
{
    struct described_register row = {number, size, unwind_register_number(description->arch, name)};
    return vector_push(&description->registers, row);
}

bool target_xml_assume(struct target_xml *description, size_t reply_bytes, struct error *err)
{
    /* Arm's oldest layout has the registers of a floating-point unit before the status. */
    enum { FPA_BYTES = 8 * 12 + 4, BYTES_WITH_FPA = 16 * 4 + FPA_BYTES + 4, STATUS_NUMBER = 25 };
    bool is_arm = description->arch == ARCH_ARM, ok = true;
    unsigned pc_number = is_arm ? 15 : 32, size = arch_pointer_size(description->arch);
    for (unsigned number = 0; number < pc_number; number++) {
        char name[16];
        snprintf(name, sizeof name, "%c%u", is_arm ? 'r' : 'x', number);
        ok = ok && assume(description, number, size, name);
    }
    ok = ok && assume(description, pc_number, size, "pc");
    if (is_arm && reply_bytes == BYTES_WITH_FPA)
        ok = ok && assume(description, pc_number + 1, FPA_BYTES, "fpa");
    if (is_arm)
        ok = ok &&
             assume(description, STATUS_NUMBER, 4, description->has_arm_state ? "cpsr" : "xpsr");
    return ok || fail_memory(err);
}
