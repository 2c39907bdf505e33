#include "dwarf/declaration.h"

#include <dwarf.h>

#include "base/limits.h"

static int note_attribute(Dwarf_Attribute *attribute, void *context)
{
    struct declaration *said = context;
    struct lookup *lookup = said->lookup;
    unsigned code = attribute->code;
    if (code == DW_AT_name && !said->name)
        said->name = dwarf_file_string(lookup->file, attribute);
    else if ((code == DW_AT_linkage_name || code == DW_AT_MIPS_linkage_name) && !said->linkage_name)
        said->linkage_name = dwarf_file_string(lookup->file, attribute);
    else if (code == DW_AT_decl_file && !said->file)
        said->file =
            lookup_path(lookup, lookup_line_table(lookup, &said->die), attribute_number(attribute));
    else if (code == DW_AT_decl_line && !said->line)
        said->line = (uint32_t)attribute_number(attribute);
    else if (code == DW_AT_external)
        dwarf_formflag(attribute, &said->is_external);
    else if (code == DW_AT_abstract_origin || code == DW_AT_specification)
        said->next = *attribute;
    return DWARF_CB_OK;
}

struct declaration declaration_of(struct lookup *lookup, const Dwarf_Die *die)
{
    struct declaration said = {.lookup = lookup, .die = *die};
    for (unsigned step = 0; step < MOST_STEPS; step++) {
        said.next.code = 0;
        dwarf_getattrs(&said.die, note_attribute, &said, 0);
        Dwarf_Die target;
        if (!said.next.code || !dwarf_file_follow(lookup->file, &said.next, &target))
            break;
        said.die = target;
    }
    return said;
}

static bool step_to_sibling(Dwarf_Die *die, const Dwarf_Die *last)
{
    Dwarf_Die sibling;
    if (dwarf_siblingof(die, &sibling) != 0 || sibling.addr <= die->addr ||
        (last && sibling.addr > last->addr))
        return false;
    *die = sibling;
    return true;
}

/* The child under which `target` lies. False if that is the target itself. */
static bool child_towards(Dwarf_Die *parent, const Dwarf_Die *target, Dwarf_Die *child)
{
    if (dwarf_child(parent, child) != 0)
        return false;
    while (step_to_sibling(child, target))
        continue;
    return child->addr < target->addr;
}

static bool is_closure(Dwarf_Die *die, const struct declaration *said)
{
    int tag = dwarf_tag(die);
    return (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
           (!said->name || *said->name == '<' || *said->name == '.');
}

/* A lambda is called by its line. Of several on one line, the later ones are numbered. */
static void put_closure(struct lookup *lookup, Dwarf_Die *parent, Dwarf_Die *closure, uint32_t line)
{
    unsigned number = 0;
    Dwarf_Die die;
    for (bool more = dwarf_child(parent, &die) == 0; more; more = step_to_sibling(&die, closure)) {
        if (dwarf_tag(&die) != dwarf_tag(closure))
            continue;
        struct declaration said = declaration_of(lookup, &die);
        number += is_closure(&die, &said) && said.line == line;
    }
    buffer_printf(&lookup->text, "{lambda:%u", line);
    if (number > 1)
        buffer_printf(&lookup->text, "#%u", number);
    buffer_put_text(&lookup->text, "}::");
}

/* Gives the innermost scope, or all zeros. */
static struct declaration put_scopes(struct lookup *lookup, Dwarf_Die *die, const char *separator)
{
    struct declaration said = {0};
    Dwarf_Die parent, scope;
    if (!dwarf_diecu(die, &parent, NULL, NULL))
        return said;
    for (unsigned step = 0; step < MOST_STEPS && child_towards(&parent, die, &scope);
         step++, parent = scope) {
        if (dwarf_tag(&scope) == DW_TAG_lexical_block)
            continue;
        said = declaration_of(lookup, &scope);
        if (is_closure(&scope, &said))
            put_closure(lookup, &parent, &scope, said.line);
        else
            buffer_printf(&lookup->text, "%s%s", said.name ? said.name : "(anonymous namespace)",
                          separator);
    }
    return said;
}

/* What follows a type's name, as the demangler writes it; NULL for a type that is no modifier. */
static const char *modifier_of(Dwarf_Die *type)
{
    switch (dwarf_tag(type)) {
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_const_type:
        return " const";
    case DW_TAG_volatile_type:
        return " volatile";
    case DW_TAG_restrict_type:
        return "";
    default:
        return NULL;
    }
}

struct parameter_type {
    const char *name;
    const char *modifiers[MOST_STEPS]; /* the outermost first */
    unsigned modifier_count;
};

static bool step_to_type(struct lookup *lookup, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    return dwarf_file_follow(lookup->file, dwarf_attr(die, DW_AT_type, &attribute), die);
}

/* A parameter's own `const` is no part of its function's type. */
static struct parameter_type type_of(struct lookup *lookup, Dwarf_Die die)
{
    struct parameter_type type = {.name = "void"};
    for (unsigned step = 0; step < MOST_STEPS && step_to_type(lookup, &die); step++) {
        const char *modifier = modifier_of(&die);
        if (!modifier) {
            Dwarf_Attribute attribute;
            type.name = dwarf_file_string(lookup->file, dwarf_attr(&die, DW_AT_name, &attribute));
            break;
        }
        if (type.modifier_count || *modifier == '*' || *modifier == '&')
            type.modifiers[type.modifier_count++] = modifier;
    }
    return type;
}

static void put_type(struct buffer *to, struct parameter_type type)
{
    buffer_put_text(to, type.name ? type.name : "?");
    while (type.modifier_count)
        buffer_put_text(to, type.modifiers[--type.modifier_count]);
}

static void put_parameters(struct lookup *lookup, Dwarf_Die *function)
{
    const char *separator = "", *qualifier = "";
    buffer_put_byte(&lookup->text, '(');
    Dwarf_Die die;
    for (bool more = dwarf_child(function, &die) == 0; more && lookup->text.size < LIMIT_NAME_BYTES;
         more = step_to_sibling(&die, NULL)) {
        if (dwarf_tag(&die) != DW_TAG_formal_parameter)
            continue;
        struct parameter_type type = type_of(lookup, die);
        if (dwarf_hasattr(&die, DW_AT_artificial)) { /* `this` */
            qualifier = type.modifier_count == 2 && *type.modifiers[1] == ' ' ? type.modifiers[1]
                                                                              : qualifier;
            continue;
        }
        buffer_put_text(&lookup->text, separator);
        put_type(&lookup->text, type);
        separator = ", ";
    }
    buffer_printf(&lookup->text, ")%s", qualifier);
}

string_id declaration_spell(struct declaration *said)
{
    struct lookup *lookup = said->lookup;
    buffer_clear(&lookup->text);
    struct declaration scope = put_scopes(lookup, &said->die, "::");
    said->file = said->file ? said->file : scope.file;
    said->line = said->line ? said->line : scope.line;
    buffer_put_text(&lookup->text, said->name);
    put_parameters(lookup, &said->die);
    return lookup_intern_text(lookup);
}

string_id declaration_spell_path(struct declaration *said, const char *separator)
{
    buffer_clear(&said->lookup->text);
    put_scopes(said->lookup, &said->die, separator);
    buffer_put_text(&said->lookup->text, said->name);
    return lookup_intern_text(said->lookup);
}
