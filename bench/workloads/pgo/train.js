// Duktape's training input: a word index, a binary tree, a sieve and a round trip through JSON.
var seed = 1;
function random(limit) {
  seed = (seed * 16807) % 2147483647;
  return seed % limit;
}

function wordIndex() {
  var words = [],
    counts = {};
  for (var i = 0; i < 600; i++) {
    var word = "";
    for (var n = 2 + random(3); n > 0; n--) word += "etaoin".charAt(random(6));
    words.push(word);
  }
  words
    .join(" ")
    .split(" ")
    .forEach(function (w) {
      counts[w] = (counts[w] || 0) + 1;
    });
  return Object.keys(counts).sort(function (a, b) {
    return counts[b] - counts[a];
  }).length;
}

function Tree(key) {
  this.key = key;
  this.left = null;
  this.right = null;
}
Tree.prototype.insert = function (key) {
  var side = key < this.key ? "left" : "right";
  if (this[side] === null) this[side] = new Tree(key);
  else this[side].insert(key);
};
Tree.prototype.height = function () {
  return 1 + Math.max(this.left ? this.left.height() : 0, this.right ? this.right.height() : 0);
};
function tree() {
  var root = new Tree(5000);
  for (var i = 0; i < 400; i++) root.insert(random(10000));
  return root.height();
}

function sieve() {
  var composite = [],
    primes = 0,
    i;
  for (i = 0; i < 5000; i++) composite[i] = false;
  for (i = 2; i < 5000; i++) {
    if (composite[i]) continue;
    primes++;
    for (var j = i * i; j < 5000; j += i) composite[j] = true;
  }
  return primes;
}

function orders() {
  var list = [];
  for (var i = 0; i < 60; i++)
    list.push({ id: i, item: "item-" + random(99), tags: [i & 3, i >> 2] });
  return JSON.parse(JSON.stringify(list)).filter(function (o) {
    return /-[1-4]/.test(o.item);
  }).length;
}

(function (rounds) {
  var sum = 0;
  while (rounds--) sum += wordIndex() + tree() + sieve() + orders();
  return sum;
});
