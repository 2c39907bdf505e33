void calledBack(void);
void c_spin(void);
void c_calls_back(void);

static volatile long sink;

__attribute__((noipa)) void c_spin(void)
{
    for (int i = 0; i < 1000000; i++)
        sink++;
}

__attribute__((noipa)) void c_calls_back(void)
{
    calledBack();
    sink++;
}
