"""Small profiles in other tools' JSON formats."""

LIBRARY = {"name": "libz.so", "path": "/absent/libz.so", "breakpadId": "0", "codeId": "AB12"}
CATEGORIES = [{"name": name, "color": "grey", "subcategories": ["Other"]}
              for name in ("Other", "Kernel")]


def processed(version, library=LIBRARY, address=0x1a40):
    """The Firefox Profiler's own format: main with an inlined step, a script, a bare address."""
    strings = ["main", "step", "render", hex(address), "read", "app.c", "https://a.test/b.js"]
    tables = {
        "funcTable": {"name": [0, 1, 2, 3, 4], "isJS": [False, False, True, False, False],
                      "resource": [-1, -1, -1, 0, -1], "lineNumber": [1, 5, 9, None, None]},
        "frameTable": {"func": [0, 1, 2, 3, 4], "address": [-1, -1, -1, address, -1],
                       "inlineDepth": [0, 1, 0, 0, 0], "category": [0, 0, 0, 0, 1],
                       "line": [2, 6, None, None, None]},
        "stackTable": {"frame": [0, 1, 2, 3, 4]}, "resourceTable": {},
    }
    samples = {"stack": [1, 2, 4, None], "weight": [3, 2, 1, 1], "weightType": "samples"}
    thread = {"name": "worker", "processName": "app", "pid": "7.1", "tid": 8, "samples": samples,
              "markers": {"data": [{"samples": {"markers": []}}]}}
    shared = {}

    def since(first_version, new, old):
        table, key, value = new if version >= first_version else old
        table[key] = value

    since(50, (samples, "timeDeltas", [10, 1, 1.5, 1]), (samples, "time", [10, 11, 12.5, 13.5]))
    since(56, (shared, "stringArray", strings), (thread, "stringArray", strings))
    since(58, (tables["funcTable"], "source", [0, 0, 1, None, None]),
          (tables["funcTable"], "fileName", [5, 5, 6, None, None]))
    since(66, (tables["stackTable"], "prefixOffset", [0, 1, 2, 2, 1]),
          (tables["stackTable"], "prefix", [None, 0, 0, 1, 3]))
    since(70, (tables["frameTable"], "lib", [-1, -1, -1, 0, -1]),
          (tables["resourceTable"], "lib", [0]))
    if version >= 58:
        shared["sources"] = {"filename": [5, 6]}
    (shared if version >= 60 else thread).update(tables)
    meta = {"preprocessedProfileVersion": version, "startTime": 1.7e12, "categories": CATEGORIES}
    return {"meta": meta, "libs": [library], "shared": shared, "threads": [thread]}


def gecko():
    """Firefox's raw format, with a child process that starts 5 ms later."""
    def table(names, *rows):
        return {"schema": {name: i for i, name in enumerate(names.split())}, "data": rows}

    def process(pid, start, *children):
        thread = {
            "name": "GeckoMain", "processName": f"p{pid}", "pid": pid, "tid": pid,
            "stringTable": ["(root)", "f(int) (in libxul.so) + 12",
                            "go (https://a.test:80/b.js:3:9)", "0x7f0000001a40"],
            "frameTable": table("location line", [0], [1], [2, 4], [3]),
            "stackTable": table("prefix frame", [None, 0], [0, 1], [1, 2], [0, 3]),
            "samples": table("stack time", [2, 1], [2, 2], [3, 3]),
        }
        library = {**LIBRARY, "start": 0x7f0000001000, "end": 0x7f0000002000, "offset": 0x1000}
        return {"libs": [library], "meta": {"version": 27, "startTime": start, "stackwalk": 1},
                "threads": [thread], "processes": children}

    return process(7, 1000, process(9, 1005))


def speedscope():
    events = [("O", 0, 1), ("O", 1, 1.5), ("C", 1, 3), ("C", 0, 4), ("O", 1, 9), ("C", 1, 10)]
    return {
        "shared": {"frames": [{"name": "main", "file": "a.py", "line": 3}, {"name": "café"}]},
        "profiles": [
            {"type": "sampled", "name": "one", "unit": "seconds", "startValue": 0, "endValue": 1,
             "samples": [[0, 1], [0], []], "weights": [1e-05, 1e-05, 1e-05]},
            {"type": "evented", "name": "two", "unit": "milliseconds", "startValue": 0,
             "endValue": 12, "events": [dict(zip(("type", "frame", "at"), e)) for e in events]},
            {"type": "sampled", "name": "heap", "unit": "bytes", "startValue": 0, "endValue": 1,
             "samples": [[0]], "weights": [2**62 + 1]},
        ],
    }


def call_frame(name, url="", line=-1):
    return {"functionName": name, "url": url, "lineNumber": line}


def cpuprofile():
    """The third sample was taken before the second."""
    return {
        "nodes": [{"id": 1, "callFrame": call_frame("(root)"), "children": [5, 3]},
                  {"id": 2, "callFrame": call_frame("", "file:///my%20app/a.js", 9), "hitCount": 2},
                  {"id": 3, "callFrame": call_frame("(idle)"), "hitCount": 1},
                  {"id": 5, "callFrame": call_frame("main", "node:a", 0), "children": [2],
                   "hitCount": 1, "positionTicks": [{"line": 2, "ticks": 1}]}],
        "startTime": 5000, "endTime": 6000, "samples": [2, 5, 3, 2],
        "timeDeltas": [70, 300, -200, 500],
    }


def old_cpuprofile():
    def node(number, name, *children):
        return {"id": number, **call_frame(name), "children": children}

    return {"head": node(1, "(root)", node(5, "main", node(2, "")), node(3, "(idle)")),
            "samples": [2, 5, 3, 2], "timestamps": [5070, 5370, 5170, 5670]}
