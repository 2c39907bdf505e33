// node churn.js MS [collect]: makes, runs and drops functions, which all have one size and shape.
// Those numbered N are called by caller(N % 7), so that a wrong name shows.
/* global require, gc */
"use strict";
const vm = require("vm");

const CALLERS = [
  function caller0(f) {
    return f() + 1;
  },
  function caller1(f) {
    return f() + 1;
  },
  function caller2(f) {
    return f() + 1;
  },
  function caller3(f) {
    return f() + 1;
  },
  function caller4(f) {
    return f() + 1;
  },
  function caller5(f) {
    return f() + 1;
  },
  function caller6(f) {
    return f() + 1;
  },
];

function generate(n) {
  const source = `
    function inner${n}(i) { let sum = 0; while (i--) sum += i * ${n} % 7; return sum; }
    return function outer${n}() {
      let sum = 0;
      for (let i = 0; i < ${n % 3 ? 300 : 3000}; i++) sum += inner${n}(300);
      return sum;
    };`;
  return n % 2
    ? new Function(source)()
    : vm.compileFunction(source, [], { filename: `/${n}.js` })();
}

const start = process.cpuUsage();
for (let n = 100000; process.cpuUsage(start).user < process.argv[2] * 1000; n++) {
  const generated = generate(n),
    end = Date.now() + (n % 16 ? 0 : 60);
  do CALLERS[n % 7](generated);
  while (Date.now() < end);
  if (process.argv[3] && n % 2) gc();
}
