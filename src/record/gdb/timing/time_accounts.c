#include "record/gdb/timing/time_accounts.h"

#include "base/numbers.h"

void time_accounts_fini(struct time_accounts *accounts)
{
    map_fini(&accounts->owed_ns);
    vector_fini(&accounts->entries);
}

void time_accounts_credit(struct time_accounts *accounts, uint64_t account, int64_t time_ns)
{
    struct map_entry *owed = map_put(&accounts->owed_ns, account);
    if (owed)
        owed->number += time_ns;
    accounts->failed |= !owed;
}

void time_accounts_enter(struct time_accounts *accounts, uint64_t account, size_t row)
{
    accounts->failed |= !vector_push(&accounts->entries, (struct account_entry){row, account});
}

static int compare_entries(const void *left, const void *right)
{
    const struct account_entry *a = left, *b = right;
    return a->account != b->account ? COMPARE(a->account, b->account) : COMPARE(a->row, b->row);
}

void time_accounts_defer(struct time_accounts *accounts)
{
    accounts->entries.count = 0;
}

void time_accounts_write_off(struct time_accounts *accounts)
{
    for (struct map_entry *owed = NULL; (owed = map_next(&accounts->owed_ns, owed));)
        owed->number = 0;
}

void time_accounts_settle(struct time_accounts *accounts, struct samples *rows)
{
    vector_sort(&accounts->entries, compare_entries);
    const struct account_entry *entries = accounts->entries.items;
    for (size_t next = 0, end = 0; next < accounts->entries.count; next++) {
        while (end < accounts->entries.count && entries[end].account == entries[next].account)
            end++;
        struct map_entry *owed = map_find(&accounts->owed_ns, entries[next].account);
        if (owed) {
            rows->weight[entries[next].row] = (int64_t)(owed->number / (end - next));
            owed->number -= rows->weight[entries[next].row];
            if (!owed->number)
                map_remove(&accounts->owed_ns, entries[next].account);
        }
    }
    accounts->entries.count = 0;
}
