// Keeps node busy in compiled code, its builtins and its collector.
function tree(depth) {
  return depth ? { name: `node ${depth}`, children: [tree(depth - 1), tree(depth - 1)] } : {};
}

function count(node) {
  return (node.children ?? []).reduce((sum, child) => sum + count(child), 1);
}

for (let turn = 0; turn < 300; turn++) {
  const text = JSON.stringify(tree(11)).replace(/node (\d+)/g, (_, depth) => `level ${depth}`);
  count(JSON.parse(text));
}
