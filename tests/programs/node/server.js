// node server.js: prints its port, and serves three routes. /stop ends it.
/* global require */
"use strict";
const crypto = require("crypto");
const http = require("http");

function listOrders(response) {
  response.end(JSON.stringify(Array.from({ length: 5000 }, (_, i) => ({ name: `order ${i}` }))));
}

function checkPassword(response) {
  response.end(crypto.pbkdf2Sync("password", "salt", 3000, 32, "sha256"));
}

async function findWords(response) {
  await null;
  response.end(String(/(a|b)*c/.test("ab".repeat(400))));
}

const ROUTES = {
  "/orders": listOrders,
  "/login": checkPassword,
  "/search": findWords,
  "/stop": () => process.exit(),
};
const server = http.createServer(function route(request, response) {
  ROUTES[request.url](response);
});
server.listen(0, "127.0.0.1", () => console.log(`ready\n${server.address().port}`));
