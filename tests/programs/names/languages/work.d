module work;

__gshared ulong sink;

struct Engine(T) {
    T state = 1;
    pragma(inline, false) void spin(long turns) {
        foreach (i; 0 .. turns)
            state = state * state + i;
    }
}

void main(string[] arguments) {
    Engine!ulong engine;
    engine.spin(100_000_000 * arguments.length);
    sink = engine.state;
}
