// node hot.js MS: spends that much CPU time in compiled JavaScript.
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function keepBusy(ms) {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < ms * 1000) fibonacci(27);
}

console.log(process.pid);
keepBusy(Number(process.argv.at(-1)));
