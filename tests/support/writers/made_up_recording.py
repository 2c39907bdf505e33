"""A .cairn file with waits, wakers, spans, a heap and managed frames, that needs no recording."""
from support.writers import cairn_file as cf

MS = 10**6
EVENTS, PROCESSES, THREADS, END = 5, 12, 13, 1
USER, MARKER, MANAGED = 0, 3, 4
GUESSED = 4
MODULES = {USER: "/absent/shop", MARKER: "", MANAGED: "[python]"}
UNITS = {"cpu-clock": "nanoseconds", "waiting": "nanoseconds", "wakeups": "nanoseconds",
         "spans": "nanoseconds", "alloc_objects": "count", "alloc_space": "bytes",
         "inuse_objects": "count", "inuse_space": "bytes", "peak_space": "bytes"}
SHOWN = "cpu-clock", "waiting"
PID, WORKER = 7, 8


class Recording:
    def __init__(self):
        self.tables = {kind: [] for kind in (cf.STRINGS, cf.FUNCTIONS, cf.FRAMES, cf.LOCATIONS,
                                             cf.STACKS, cf.LABELS, cf.SAMPLES)}

    def intern(self, kind, row):
        if row not in self.tables[kind]:
            self.tables[kind].append(row)
        return self.tables[kind].index(row) + 1

    def string(self, text):
        return self.intern(cf.STRINGS, text) if text else 0

    def location(self, name):
        """Names in brackets are markers, those with a dot are Python's, and "?" ends a guess."""
        name, flags = name.rstrip("?"), GUESSED * name.endswith("?")
        kind = MARKER if name.startswith("[") else MANAGED if "." in name else USER
        module = list(MODULES).index(kind) + 1
        function = self.intern(cf.FUNCTIONS, (self.string(name), 0, module))
        self.intern(cf.FRAMES, (function,))
        return self.intern(cf.LOCATIONS, (function, module, kind, flags))

    def add(self, event, ms, weight, stack, tid=PID, lasts_ms=0, **labels):
        node = first = 0
        for name in stack.split(";"):
            node = self.intern(cf.STACKS, (node, self.location(name)))
        for key, value in sorted(labels.items(), reverse=True):
            spelled = (0, self.string(value), 0) if isinstance(value, str) else (1, 0, value)
            first = self.intern(cf.LABELS, (first, self.string(key), *spelled))
        self.tables[cf.SAMPLES].append(
            (ms * MS, weight, node, tid - PID + 1, 1, list(UNITS).index(event), 0, 1, 0,
             int(event == "waiting"), int(lasts_ms * MS), first))

    def allocate(self, stack, size, born_ms, freed_ms=None):
        for unit, weight in ("space", size), ("objects", 1):
            self.add(f"alloc_{unit}", born_ms, weight, stack, heap_period=0)
            self.add(f"inuse_{unit}", born_ms + 1, weight, stack, lasts_ms=1, heap_period=0)
            if freed_ms:
                self.add(f"inuse_{unit}", freed_ms, -weight, stack, lasts_ms=freed_ms - born_ms,
                         heap_period=0)

    def as_bytes(self):
        text = self.string
        tables = {
            **self.tables,
            cf.PROFILE: [(0, 100 * MS, 1, 1)],
            EVENTS: [(number, text(name), text(unit), 1, MS * (name in SHOWN), 0, name in SHOWN)
                     for number, (name, unit) in enumerate(UNITS.items())],
            cf.MODULES: [(number, text(path), 0, 0, kind, 1, 3)
                         for number, (kind, path) in enumerate(MODULES.items(), 1)],
            cf.NAMES: [(row[0], row[0]) for row in self.tables[cf.FRAMES]],
            PROCESSES: [(1, PID, 0, text("shop"))],
            THREADS: [(1, PID, 1, text("shop")), (2, WORKER, 1, text("worker"))]}
        for kind in cf.STACKS, cf.LABELS:
            tables[kind] = [(own - link, *rest)
                            for own, (link, *rest) in enumerate(tables[kind], 1)]
        strings = "".join(string + "\0" for string in tables.pop(cf.STRINGS)).encode()
        order = sorted(tables, key=lambda kind: (kind == cf.SAMPLES, kind))
        return cf.from_chunks([(cf.STRINGS, strings),
                               *((kind, cf.from_rows(tables[kind])) for kind in order), (END, b"")])


def shop():
    """Three requests, each of which works for 1 ms and then waits for 2, 4 or 16. A cache is held
    from 10 to 50 ms, and each request leaks."""
    made = Recording()
    for start, wait in (0, 2), (30, 4), (60, 16):
        made.add("spans", start, (wait + 1) * MS, "handle", lasts_ms=wait + 1, span="handle")
        made.add("cpu-clock", start, MS, "main;handle;Cart.total;sum", span="handle", order=start)
        made.add("waiting", start + 1, wait * MS, "main;handle;lock;[blocked]", lasts_ms=wait,
                 span="handle", object="orders")
        made.add("cpu-clock", start + 2, MS, "run;flush", WORKER)
        made.add("wakeups", start + 1 + wait, wait * MS, "run;unlock", WORKER, woke=PID)
        made.allocate("main;handle;leak", 200, start + 1)
    made.allocate("main;cache", 5000, 10, 50)
    return made.as_bytes()
