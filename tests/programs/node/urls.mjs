// Runs scripts whose names hold secrets.
import { runInThisContext } from "node:vm";

const source = "function spin() { /* SECRET */ let t = 0; for (let i = 0; i < 1e6; i++) t += i % 7; return t }";
const spinners = [
  (await import(`data:text/javascript,export default ${encodeURIComponent(source)}`)).default,
  runInThisContext(`(${source})`, { filename: "app://me:SECRET@shop/a%20b.js?token=SECRET#SECRET" }),
];
while (process.cpuUsage().user < 0.8e6) spinners.forEach((spin) => spin());
