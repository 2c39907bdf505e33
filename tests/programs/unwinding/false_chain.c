/* Spins with a frame pointer that leads to data, as code without frame pointers often does. */
static const long RECORD[] = {0, 0x61};

__attribute__((noipa)) static void spin(void)
{
    long rounds = 100000000;
    __asm__ volatile("mov %1, %%rbp; 1: dec %0; jnz 1b" : "+r"(rounds) : "r"(RECORD) : "rbp", "cc");
}

int main(void)
{
    spin();
    return 0;
}
