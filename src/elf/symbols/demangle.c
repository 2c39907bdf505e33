#include "elf/symbols/demangle.h"

#include <ctype.h>
#include <setjmp.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "base/cleanup.h"
#include "base/limits.h"
#include "base/text.h"

/* The demanglers recurse, and keep their tables on the stack: some 100 bytes a character. */
enum { LONGEST_MANGLED = 8192 };

static bool is_cpp_or_rust(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || (name[1] == 'R' && isupper((uint8_t)name[2])));
}

static bool is_d(const char *name)
{
    return name[0] == '_' && name[1] == 'D' &&
           (isdigit((uint8_t)name[2]) || text_equal(name, "_Dmain"));
}

static bool is_ocaml(const char *name)
{
    return text_starts_with(name, "caml") && isupper((uint8_t)name[strlen("caml")]);
}

/* gfortran's "__module_MOD_procedure". Gives the separator, or NULL. */
static const char *fortran_separator(const char *name)
{
    return text_starts_with(name, "__") && islower((uint8_t)name[2]) ? strstr(name, "_MOD_") : NULL;
}

bool name_is_mangled(const char *name)
{
    return is_cpp_or_rust(name) || is_d(name) || is_ocaml(name) || fortran_separator(name);
}

struct spelling {
    struct buffer *to;
    size_t end;
    jmp_buf too_long;
};

/* Back references let a short name expand without bound, and a jump out of this callback is the
 * only way to stop the demangler. */
static void put_piece(const char *text, size_t length, void *context)
{
    struct spelling *spelling = context;
    if (spelling->to->size + length > spelling->end || spelling->to->failed)
        longjmp(spelling->too_long, 1);
    buffer_put(spelling->to, text, length);
}

/* Rust's older names are C++ ones that end in a hash. */
bool name_is_rust(const char *name)
{
    if (!is_cpp_or_rust(name))
        return false;
    const char *hash = strstr(name, "17h");
    while (hash && !(strspn(hash + 3, "0123456789abcdef") == 16 && hash[19] == 'E'))
        hash = strstr(hash + 1, "17h");
    return name[1] == 'R' || hash;
}

/* Nothing can stop this demangler, and three back references can triple what it writes. */
static bool spell_d(struct buffer *to, const char *name)
{
    enum { MOST_BYTES = 32 * MIB };
    double most_bytes = (double)strlen(name);
    for (const char *at = name; (at = strchr(at, 'Q')); at++)
        most_bytes *= 1.443;
    AUTO_FREE char *text = most_bytes <= MOST_BYTES ? dlang_demangle(name, DMGL_PARAMS) : NULL;
    if (text)
        buffer_put(to, text, strnlen(text, LIMIT_NAME_BYTES / 2));
    return text;
}

/* "camlStdlib__List__map_123", in which "$2b" is a character's code. */
static bool spell_ocaml(struct buffer *to, const char *name)
{
    for (name += strlen("caml"); *name; name++) {
        int byte = (uint8_t)*name;
        if (text_starts_with(name, "__")) {
            byte = '.';
            name++;
        } else if (byte == '$' && isxdigit((uint8_t)name[1]) && isxdigit((uint8_t)name[2]) &&
                   name[1] >= '2' && name[1] <= '7') {
            byte = text_hex_digit(name[1]) << 4 | text_hex_digit(name[2]);
            name += 2;
        }
        buffer_put_byte(to, (uint8_t)byte);
    }
    return true;
}

/* Suffixes such as SO ('Output) and DF (.Finalize) grow when spelled. libiberty leaves room for
 * one, and writes past its buffer with more. */
static bool has_several_growing_suffixes(const char *name)
{
    const char *first = strpbrk(name, "SD");
    return first && strpbrk(first + 1, "SD");
}

void demangle_ada(struct buffer *to, const char *name)
{
    AUTO_FREE char *text = has_several_growing_suffixes(name) ? NULL : ada_demangle(name, 0);
    /* libiberty puts a name that it does not know in angle brackets. */
    buffer_put_text(to, !text || *text == '<' ? name : text);
}

static bool spell_cpp_or_rust(struct buffer *to, const char *name)
{
    const size_t start = to->size;
    struct spelling spelling = {.to = to, .end = start + LIMIT_NAME_BYTES / 2};
    if (!setjmp(spelling.too_long)) {
        /* Only the hash tells apart the instances of a generic function in the older scheme. */
        if (name_is_rust(name) &&
            rust_demangle_callback(name, name[1] == 'R' ? 0 : DMGL_VERBOSE, put_piece, &spelling))
            return true;
        to->size = start;
        if (cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                       put_piece, &spelling))
            return true;
    }
    to->size = start;
    return false;
}

static bool spell(struct buffer *to, const char *name)
{
    const char *separator = fortran_separator(name);
    if (separator) {
        buffer_printf(to, "%.*s::%s", (int)(separator - name - 2), name + 2,
                      separator + strlen("_MOD_"));
        return true;
    }
    return is_d(name)       ? spell_d(to, name)
           : is_ocaml(name) ? spell_ocaml(to, name)
                            : spell_cpp_or_rust(to, name);
}

bool name_is_half_demangled(const char *name)
{
    return !name_is_mangled(name) && (strstr(name, "$LT$") || strstr(name, "$u7b$"));
}

static void put_all(const char *text, size_t length, void *to)
{
    buffer_put(to, text, length);
}

/* Mangles the path again for the demangler, which wants a hash at the end and does not print it. */
static bool spell_half_demangled(struct buffer *to, const char *name)
{
    SCOPED(buffer) mangled = {0};
    buffer_put_text(&mangled, "_ZN");
    for (const char *end = name + strcspn(name, " "); name < end; name += strspn(name, ":")) {
        int length = (int)strcspn(name, ": ");
        buffer_printf(&mangled, "%d%.*s", length, length, name);
        name += length;
    }
    buffer_put_text(&mangled, "17h0123456789abcdefE");
    const char *text = buffer_text(&mangled);
    to->failed |= mangled.failed;
    return (!*name || text_starts_with(name, " (.llvm.")) && mangled.size < LONGEST_MANGLED &&
           rust_demangle_callback(text, 0, put_all, to);
}

void demangle(struct buffer *to, const char *name)
{
    if (name_is_half_demangled(name) && spell_half_demangled(to, name))
        return;
    size_t length = strcspn(name, "@");
    char bare[LONGEST_MANGLED];
    if (name_is_mangled(name) && length < sizeof bare) {
        memcpy(bare, name, length);
        bare[length] = '\0';
        name += spell(to, bare) ? length : 0;
    }
    buffer_put_text(to, name);
}

/* The length of the ".WORD" that `text` starts with, if compilers add that word; or 0. */
static size_t clone_word(const char *text)
{
    static const struct {
        const char *word;
        bool is_numbered;
    } WORDS[] = {{"cold", false}, {"localalias", false}, {"part", true},
                 {"isra", true},  {"constprop", true},   {"lto_priv", true},
                 {"llvm", true},  {"__uniq", true},      {"specialized", true}};
    size_t length = 1 + strcspn(text + 1, ".");
    bool has_number = text[length] && isdigit((uint8_t)text[length + 1]);
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (strlen(WORDS[i].word) == length - 1 && text_starts_with(text + 1, WORDS[i].word))
            return has_number || !WORDS[i].is_numbered ? length : 0;
    return 0;
}

static bool is_clone_ending(const char *text)
{
    while (*text == '.') {
        size_t length = clone_word(text);
        if (!length && !isdigit((uint8_t)text[1]))
            return false;
        text += length ? length : 1 + strspn(text + 1, DIGITS);
    }
    return !*text;
}

size_t name_length_without_clone(const char *name)
{
    /* Go's names have dots of their own, so an ending counts only if it is known throughout. */
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
        if (dot > name && clone_word(dot))
            return is_clone_ending(dot) ? (size_t)(dot - name) : strlen(name);
    return strlen(name);
}
