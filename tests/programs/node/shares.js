// node shares.js MS [wait]: half, three tenths and a fifth of its work, in closures that move.
"use strict";

function work(rounds) {
  let kept = [];
  for (let i = 0; i < rounds; i++) {
    kept.push({ i, root: Math.sqrt(i) });
    if (kept.length > 100) kept = [];
  }
  return kept.length;
}

function run(ms) {
  const unit = 20000;
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < ms * 1000) {
    const half = () => work(5 * unit);
    const threeTenths = () => work(3 * unit);
    const fifth = () => work(2 * unit);
    half();
    threeTenths();
    fifth();
  }
}

const ms = Number(process.argv[2]);
run(100);
if (process.argv[3]) {
  console.log("ready");
  process.stdin.once("data", function measured() {
    run(ms);
    process.exit();
  });
} else {
  (function measured() {
    run(ms);
  })();
}
