#include "symbolize/kernel/kallsyms.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "base/hash.h"
#include "base/numbers.h"
#include "base/text.h"
#include "elf/file/elf_file.h"

/* The list has no sizes. This ends the last function of the kernel, and of each module. */
#define LARGEST_FUNCTION_BYTES (128 * KIB)

struct listing {
    struct symbols *symbols;
    bool has_functions;
};

/* Passes the next word of a line, and the blanks before it. */
static inline struct cursor next_word(struct cursor *line)
{
    const uint8_t *start = line->next, *limit = line->end;
    while (start < limit && *start <= ' ')
        start++;
    const uint8_t *end = start;
    while (end != limit && *end > ' ')
        end++;
    line->next = end;
    return cursor_over(start, (size_t)(end - start));
}

static bool word_is(struct cursor word, const char *text)
{
    return cursor_left(&word) == strlen(text) && memcmp(word.next, text, strlen(text)) == 0;
}

static bool parse_address(struct cursor word, uint64_t *address)
{
    bool fits = cursor_left(&word) > 0 && cursor_left(&word) <= 16;
    uint64_t value = 0;
    for (const uint8_t *digit = word.next; digit < word.end; digit++) {
        fits &= isxdigit(*digit) != 0;
        value = value << 4 | kallsyms_digit(*digit);
    }
    *address = value;
    return fits;
}

static uint32_t add_text(struct symbols *symbols, struct cursor word)
{
    uint32_t offset = (uint32_t)symbols->text.size;
    buffer_put(&symbols->text, word.next, cursor_left(&word));
    buffer_put_byte(&symbols->text, '\0');
    symbols->text.failed |= symbols->text.size >= UINT32_MAX;
    return offset;
}

/* The list does not say which file a static function is from, so each repeat of a name is given an
 * origin of its own. */
static void mark_namesakes(struct symbols *symbols)
{
    SCOPED(hash_index) seen = {0};
    for (size_t i = 0; i < symbols->rows.count && symbols->labels.count < MOST_LABELS; i++) {
        struct symbol *row = &symbols->rows.items[i];
        const char *name = symbol_name(symbols, row);
        size_t length = strlen(name);
        uint64_t hash = hash_bytes(name, length);
        bool repeats = false;
        for (struct hash_probe probe = hash_probe(&seen, hash); hash_probe_next(&probe);)
            repeats |= text_equal(symbol_name(symbols, &symbols->rows.items[probe.id]), name);
        if (!repeats) {
            symbols->text.failed |= !hash_index_add(&seen, hash, (uint32_t)i);
        } else if (vector_push(&symbols->labels, row->name + (uint32_t)length)) {
            row->label = (uint32_t)symbols->labels.count - 1;
            row->label_kind = LABEL_ORIGIN;
        } else {
            symbols->text.failed = true;
        }
    }
}

/* Each of these marks the padding before a function, and no code runs there. */
static bool is_padding(struct cursor name)
{
    return cursor_left(&name) > 6 &&
           (cursor_starts_with(name, "__pfx_", 6) || cursor_starts_with(name, "__cfi_", 6));
}

/* "ADDRESS TYPE NAME [MODULE]" */
static void add_line(struct listing *listing, struct cursor line)
{
    struct cursor address_word = next_word(&line);
    struct cursor type_word = next_word(&line);
    uint8_t type = cursor_u8(&type_word);
    if ((type | 0x20) != 't' && (type | 0x20) != 'w')
        return;
    struct cursor name = next_word(&line);
    uint64_t address;
    if (!cursor_left(&name) || is_padding(name) || !parse_address(address_word, &address))
        return;
    listing->has_functions = true;
    if (!address)
        return;
    struct symbols *symbols = listing->symbols;
    bool is_end = word_is(name, "_etext") || word_is(name, "_einittext");
    struct symbol row = {
        .address = address,
        .size = is_end ? 0 : LARGEST_FUNCTION_BYTES,
        .name = add_text(symbols, name),
        .binding = type == 'T'   ? SYMBOL_GLOBAL
                   : type == 't' ? SYMBOL_LOCAL
                                 : SYMBOL_WEAK,
        .unsized = true,
    };
    symbols->text.failed |= !vector_push(&symbols->rows, row);
}

/* Gives the number of bytes in whole lines. */
static size_t add_lines(struct listing *listing, const uint8_t *text, size_t size)
{
    size_t done = 0;
    for (const uint8_t *end; done < size && (end = memchr(text + done, '\n', size - done));) {
        add_line(listing, cursor_over(text + done, (size_t)(end - text) - done));
        done = (size_t)(end - text) + 1;
    }
    return done;
}

static bool finish(const struct listing *listing, struct error *err)
{
    symbols_finish(listing->symbols);
    mark_namesakes(listing->symbols);
    if (listing->symbols->text.failed)
        return fail_memory(err);
    if (listing->symbols->rows.count)
        return true;
    if (!listing->has_functions)
        return fail(err, "the kernel's list of symbols holds no function, so its frames are shown "
                         "as [kernel]; use a kernel built with CONFIG_KALLSYMS");
    return fail(err, "the kernel hides its addresses (kernel.kptr_restrict), so its frames are "
                     "shown as [kernel]; record as root or with CAP_SYSLOG, with that setting at 0 "
                     "or 1");
}

bool kallsyms_parse(struct symbols *symbols, const char *text, size_t size, struct error *err)
{
    struct listing listing = {symbols, false};
    size_t done = add_lines(&listing, (const uint8_t *)text, size);
    if (done < size)
        add_line(&listing, cursor_over(text + done, size - done));
    return finish(&listing, err);
}

bool kallsyms_read(struct symbols *symbols, struct error *err)
{
    AUTO_FD fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "kernel frames are shown as [kernel]: cannot open /proc/kallsyms");
    struct listing listing = {symbols, false};
    uint8_t text[16 * KIB];
    size_t size = 0;
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, text + size, sizeof text - size)));) {
        if (got < 0)
            return fail_errno(err,
                              "kernel frames are shown as [kernel]: cannot read /proc/kallsyms");
        size_t done = add_lines(&listing, text, size + (size_t)got);
        size += (size_t)got - done;
        memmove(text, text + done, size);
        if (listing.has_functions && !symbols->rows.count)
            break; /* if the first address is hidden, all are */
    }
    return finish(&listing, err);
}

void kernel_build_id(char text[BUILD_ID_TEXT_SIZE])
{
    uint8_t bytes[4 * KIB];
    AUTO_FD fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, bytes, sizeof bytes);
    struct cursor notes = cursor_over(bytes, (size_t)MAX(size, 0));
    notes.big_endian = BYTE_ORDER == BIG_ENDIAN;
    if (!build_id_from_notes(notes, 4, text))
        *text = '\0';
}
