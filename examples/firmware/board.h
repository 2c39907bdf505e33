/* What main.c and each processor's start-up code give one another. */
#pragma once

/* Has on_tick() called from an interrupt, about a thousand times a second. */
void board_start_ticks(void);

void on_tick(void);
int main(void);
