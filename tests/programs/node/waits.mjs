// node waits.mjs: blocks until it gets a line, then for a second, and then until its input ends.
import { readSync, writeSync } from "fs";

function sleep(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

function awaitLine() {
  readSync(0, Buffer.alloc(1));
}

writeSync(1, "ready\n");
awaitLine();
sleep(1000);
readSync(0, Buffer.alloc(1));
