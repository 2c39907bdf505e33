#include "cli/top/navigation.h"

#include <stdio.h>
#include <string.h>

#include "cli/tui/keys.h"

struct question browser_question(const struct browser *browser)
{
    const struct place *place = &browser->place;
    return (struct question){place->kind, browser->order, place->process, place->function,
                             place->filter};
}

void browser_settle(struct browser *browser, const struct listing *listing, size_t page_rows)
{
    struct place *place = &browser->place;
    size_t count = listing->rows.count;
    for (size_t i = 0; place->chosen && i < count; i++) {
        const struct listing_row *row = &listing->rows.items[i];
        if (row->subject.key == place->chosen && row->role == place->chosen_role)
            place->cursor = i;
    }
    browser->page_rows = page_rows = MAX(page_rows, 1);
    place->cursor = MIN(place->cursor, MAX(count, 1) - 1);
    place->first_row = MIN(place->first_row, MAX(count, page_rows) - page_rows);
    place->first_row = MIN(place->first_row, place->cursor);
    if (place->cursor >= place->first_row + page_rows)
        place->first_row = place->cursor + 1 - page_rows;
}

static enum request move_by(struct place *place, const struct listing *listing, ptrdiff_t rows)
{
    if (!listing->rows.count)
        return REQUEST_NOTHING;
    ptrdiff_t cursor = MAX((ptrdiff_t)place->cursor + rows, 0);
    place->cursor = MIN((size_t)cursor, listing->rows.count - 1);
    place->chosen = listing->rows.items[place->cursor].subject.key;
    place->chosen_role = listing->rows.items[place->cursor].role;
    return REQUEST_NOTHING;
}

static enum request go_to_top(struct place *place)
{
    place->cursor = place->chosen = 0;
    return REQUEST_ROWS;
}

/* A full trail forgets its second place, so that going back still ends at the first. */
static void remember_place(struct browser *browser)
{
    if (browser->trail_length == TRAIL_PLACES)
        memmove(&browser->trail[1], &browser->trail[2],
                (--browser->trail_length - 1) * sizeof(struct place));
    browser->trail[browser->trail_length++] = browser->place;
}

static enum request open_row(struct browser *browser, const struct listing *listing)
{
    struct place *place = &browser->place;
    if (!listing->rows.count)
        return REQUEST_NOTHING;
    const struct subject *subject = &listing->rows.items[place->cursor].subject;
    if (subject->key == place->function)
        return REQUEST_NOTHING;
    move_by(place, listing, 0);
    remember_place(browser);
    if (place->kind == LIST_PROCESSES) {
        place->kind = LIST_FUNCTIONS;
        place->process = subject->key;
        snprintf(place->process_label, PLACE_TEXT_BYTES, "%s (%s)", subject->label,
                 subject_number(subject).text);
    } else {
        place->kind = LIST_CALLS;
        place->function = subject->key;
        snprintf(place->function_label, PLACE_TEXT_BYTES, "%s", subject->label);
    }
    *place->filter = '\0';
    return go_to_top(place);
}

static enum request go_back(struct browser *browser)
{
    if (*browser->place.filter)
        *browser->place.filter = '\0';
    else if (browser->trail_length)
        browser->place = browser->trail[--browser->trail_length];
    return REQUEST_ROWS;
}

static enum request switch_list(struct browser *browser)
{
    bool was_processes = browser->place.kind == LIST_PROCESSES;
    browser->place = (struct place){.kind = was_processes ? LIST_FUNCTIONS : LIST_PROCESSES};
    browser->trail_length = 0;
    return REQUEST_ROWS;
}

static enum request set_mode(struct browser *browser, enum browser_mode mode)
{
    browser->mode = mode;
    browser->to_annotate = mode == MODE_ANNOTATION ? browser->to_annotate : 0;
    return REQUEST_ROWS;
}

static enum request press_command(struct browser *browser, unsigned key)
{
    switch (key) {
    case '/':
        return set_mode(browser, MODE_TYPING);
    case '?':
    case 'h':
        return set_mode(browser, MODE_HELP);
    case 'o':
        return set_mode(browser, MODE_OUTPUT);
    case 's':
        browser->order = browser->order == TALLY_BY_SELF ? TALLY_BY_TOTAL : TALLY_BY_SELF;
        return REQUEST_ROWS;
    case 'w':
        browser->span = browser->span == SPAN_RECENT ? SPAN_WHOLE : SPAN_RECENT;
        return REQUEST_ROWS;
    case ' ':
    case 'p':
        browser->paused = !browser->paused;
        return REQUEST_ROWS;
    case 'r':
        browser->paused = false;
        return REQUEST_RESET;
    case 'q':
        return REQUEST_QUIT;
    default:
        return REQUEST_NOTHING;
    }
}

static enum request press_in_rows(struct browser *browser, const struct listing *listing,
                                  unsigned key)
{
    struct place *place = &browser->place;
    switch (key) {
    case KEY_UP:
    case 'k':
        return move_by(place, listing, -1);
    case KEY_DOWN:
    case 'j':
        return move_by(place, listing, 1);
    case KEY_PAGE_UP:
        return move_by(place, listing, -(ptrdiff_t)browser->page_rows);
    case KEY_PAGE_DOWN:
        return move_by(place, listing, (ptrdiff_t)browser->page_rows);
    case KEY_HOME:
    case 'g':
        return go_to_top(place);
    case KEY_END:
    case 'G':
        return move_by(place, listing, (ptrdiff_t)listing->rows.count);
    case KEY_ENTER:
    case KEY_RIGHT:
        return open_row(browser, listing);
    case KEY_ESCAPE:
    case KEY_LEFT:
    case KEY_BACKSPACE:
        return go_back(browser);
    case 'a':
        if (place->kind == LIST_PROCESSES || !listing->rows.count)
            return REQUEST_NOTHING;
        browser->to_annotate = listing->rows.items[place->cursor].subject.key;
        return set_mode(browser, MODE_ANNOTATION);
    case KEY_TAB:
        return switch_list(browser);
    default:
        return press_command(browser, key);
    }
}

static void erase_character(char *text)
{
    size_t length = strlen(text);
    while (length && (text[--length] & 0xc0) == 0x80)
        continue;
    text[length] = '\0';
}

static enum request press_in_filter(struct browser *browser, const struct listing *listing,
                                    unsigned key)
{
    char *filter = browser->place.filter;
    size_t length = strlen(filter);
    if (key == KEY_ENTER || key == KEY_ESCAPE || key > KEY_UNKNOWN) {
        browser->mode = MODE_ROWS;
        return key == KEY_ENTER || (key == KEY_ESCAPE && !length)
                   ? REQUEST_NOTHING
                   : press_in_rows(browser, listing, key);
    }
    if (key == KEY_BACKSPACE)
        erase_character(filter);
    else if (key == KEY_ERASE_LINE)
        *filter = '\0';
    else if (key >= ' ' && key < KEY_UNKNOWN && length + 1 < PLACE_TEXT_BYTES)
        memcpy(filter + length, (char[]){(char)key, '\0'}, 2);
    return go_to_top(&browser->place);
}

enum request browser_press(struct browser *browser, const struct listing *listing, unsigned key)
{
    if (key == KEY_REDRAW)
        return REQUEST_REDRAW;
    if (browser->mode == MODE_ROWS)
        return press_in_rows(browser, listing, key);
    if (browser->mode == MODE_TYPING)
        return press_in_filter(browser, listing, key);
    return set_mode(browser, MODE_ROWS);
}
