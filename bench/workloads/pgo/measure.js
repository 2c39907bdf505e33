// Duktape's measured input: shortest paths, edit distance, and a calculator that parses its input.
var state = 7;
function next(limit) {
  state = (state * 1103 + 12345) % 1000003;
  return state % limit;
}

function Heap() {
  this.items = [];
}
Heap.prototype.add = function (item) {
  var items = this.items,
    at = items.length;
  for (; at > 0 && items[(at - 1) >> 1].cost > item.cost; at = (at - 1) >> 1)
    items[at] = items[(at - 1) >> 1];
  items[at] = item;
};
Heap.prototype.take = function () {
  var items = this.items,
    top = items[0],
    last = items.pop(),
    at = 0;
  if (!items.length) return top;
  for (var child = 1; child < items.length; at = child, child = 2 * at + 1) {
    if (child + 1 < items.length && items[child + 1].cost < items[child].cost) child++;
    if (items[child].cost >= last.cost) break;
    items[at] = items[child];
  }
  items[at] = last;
  return top;
};
function paths() {
  var roads = {},
    best = {},
    heap = new Heap(),
    sum = 0;
  for (var i = 0; i < 200; i++)
    roads["town" + i] = [1, 2, 3].map(function () {
      return { to: "town" + next(200), km: 1 + next(50) };
    });
  heap.add({ town: "town0", cost: 0 });
  while (heap.items.length) {
    var here = heap.take();
    if (here.town in best) continue;
    sum += best[here.town] = here.cost;
    roads[here.town].forEach(function (road) {
      heap.add({ town: road.to, cost: here.cost + road.km });
    });
  }
  return sum;
}

function distance(a, b) {
  var row = [],
    i,
    j;
  for (j = 0; j <= b.length; j++) row.push(j);
  for (i = 1; i <= a.length; i++) {
    var diagonal = row[0]++;
    for (j = 1; j <= b.length; j++) {
      var above = row[j];
      row[j] =
        a.charCodeAt(i - 1) === b.charCodeAt(j - 1)
          ? diagonal
          : 1 + Math.min(diagonal, above, row[j - 1]);
      diagonal = above;
    }
  }
  return row[b.length];
}

function formula(depth) {
  return depth
    ? "(" + formula(depth - 1) + "+-*"[next(3)] + formula(depth - 1) + ")"
    : String(next(9));
}
function calculate(text) {
  var at = 0;
  return (function term() {
    var first = text[at++];
    if (first !== "(") return Number(first);
    var left = term(),
      operator = text[at++],
      right = term();
    at++;
    switch (operator) {
      case "+":
        return (left + right) % 1009;
      case "-":
        return (left - right) % 1009;
      default:
        return (left * right) % 1009;
    }
  })();
}

(function (rounds) {
  var sum = 0;
  while (rounds--) sum += paths() + distance(formula(4), formula(4)) + calculate(formula(9));
  return sum;
});
