// node still.js ADDON WARM_UPS MS: holds still at each of many places, and prints V8's own stacks.
// A worker does the same. Both stay until the input ends.
/* global require, setImmediate, setTimeout, __filename */
"use strict";
const fs = require("fs");
const v8 = require("v8");
const vm = require("vm");
const { Worker, isMainThread } = require("worker_threads");

const [addon, warmUps, holdMs] = process.argv.slice(2);
const callFromC = require(addon);
let isWatched = false;

Error.stackTraceLimit = Infinity;
Error.prepareStackTrace = (_, sites) =>
  sites
    .filter((site) => site.getLineNumber() && !site.isAsync())
    .map((site) => [site.getFunctionName(), site.getFileName(), site.getLineNumber()]);

function spin() {
  const start = process.cpuUsage();
  for (let used = { user: 0, system: 0 }; used.user + used.system < holdMs * 1000; ) {
    for (let i = 0; i < 20000; i++) used.sum = i;
    used = process.cpuUsage(start);
  }
}

function hold() {
  if (!isWatched) return 0;
  const callers = new Error().stack.slice(1);
  fs.writeSync(1, `${JSON.stringify(callers)}\n`);
  spin();
  return 0;
}
v8.setFlagsFromString("--allow-natives-syntax");
new Function("f", "%NeverOptimizeFunction(f)")(hold);

function inner(x) {
  return x + hold();
}

function middle(x) {
  const y = x * 2;
  return inner(y) + 1;
}

class Cart {
  constructor(x) {
    this.total = middle(x);
  }

  get price() {
    return this.total + hold();
  }
}

function* numbers() {
  yield 1;
  yield hold();
}

function recurse(depth) {
  return depth ? recurse(depth - 1) + 1 : hold();
}

const größe𝑥 = () => hold() + 1;

const handlers = {};
handlers.assigned = function () {
  return größe𝑥() + 1;
};

// So many variables that V8 keeps their names in a table, and a call whose operands are wide.
const names = Array.from({ length: 300 }, (_, i) => `v${i}`);
const crowded = vm.runInThisContext(
  `(function crowded(hold) {\r\n let ${names};\r\n const all = () => [${names}];\r` +
    `${names.map((name) => `hold.${name};`).join("")}\u2028 return [all, hold()];\n})`,
  { filename: "/generated/crowded.js", lineOffset: 10 },
);

const PLACES = [
  function viaClass() {
    return new Cart(1).price;
  },
  function viaGenerator() {
    return [...numbers()];
  },
  function viaRecursion() {
    return recurse(isWatched ? 200 : 2);
  },
  function viaInferredNames() {
    return handlers.assigned();
  },
  function viaScript() {
    return crowded(hold);
  },
  function viaMap() {
    return [1].map((x) => inner(x));
  },
  function viaRegExp() {
    return "abc".replace(/b+/, function replacer() {
      return hold();
    });
  },
  function viaJson() {
    return JSON.parse("1", function reviver() {
      return hold();
    });
  },
  function viaAddon() {
    return callFromC(function calledBack() {
      return hold();
    });
  },
];

async function viaAwait() {
  await null;
  hold();
}

async function main() {
  for (let i = 0; i < Number(warmUps); i++) PLACES.forEach((place) => place());
  isWatched = true;
  for (const place of PLACES) place();
  await viaAwait();
  await new Promise((resolve) =>
    setTimeout(function viaTimer() {
      resolve(hold());
    }),
  );
  (function finished() {
    spin();
  })();
  if (isMainThread) {
    new Worker(__filename, { argv: process.argv.slice(2) });
    process.stdin.on("end", () => process.exit()).resume();
  } else {
    setTimeout(() => {}, 1e6);
  }
}

setImmediate(main);
