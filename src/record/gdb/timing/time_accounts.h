/*
 * Gives samples their weights. Time is credited to accounts, and samples are entered in them. From
 * time to time an account's new samples share its new time equally: if each weighed its own
 * interval, a pause of the host would look like a hot spot of the firmware.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "profile/samples.h"

/* All zeros is empty. When memory runs out, `failed` is set and sticks. */
struct time_accounts {
    struct map owed_ns; /* by account: time that no sample stands for yet */
    VECTOR(struct account_entry {
        size_t row;
        uint64_t account;
    }) entries;
    bool failed;
};

void time_accounts_fini(struct time_accounts *accounts);

void time_accounts_credit(struct time_accounts *accounts, uint64_t account, int64_t time_ns);
void time_accounts_enter(struct time_accounts *accounts, uint64_t account, size_t row);

/* Leaves the rows that were entered without weight, and keeps the time for later ones. */
void time_accounts_defer(struct time_accounts *accounts);

/* Forgets all time that no row has yet. */
void time_accounts_write_off(struct time_accounts *accounts);

/* Weighs the rows that were entered. An account without any keeps its time for later ones. */
void time_accounts_settle(struct time_accounts *accounts, struct samples *rows);
