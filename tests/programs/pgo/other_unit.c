/* A local function with the name of one in known.c. */
extern volatile int sink;

__attribute__((noinline)) static void namesake(void)
{
    for (volatile int i = 0; i < 20; i++)
        sink = i;
}

void other_unit(void)
{
    namesake();
    sink++;
}
