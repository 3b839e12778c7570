// Gives each node a place in the unit square, and each of several parallel cables a curve of its own.

const BEND_PIXELS = 14;
const FAN_PIXELS = 90;

export function layOut(fabric) {
  const {nodes, links} = fabric;

  fabric.rows = [];
  fabric.top = foldStragglers(nodes);
  const switchLinks = links.filter(link => link.a.level && link.b.level);

  fabric.ring = switchLinks.filter(link => link.a.level === link.b.level).length > switchLinks.length / 2;
  hangHosts(nodes);
  fanOut(links, nodes.length);
  if (fabric.ring) placeOnRing(fabric);
  else placeByLevel(fabric, switchLinks);
}

function fanOut(links, nodeCount) {
  const bundles = new Map();

  for (const link of links) {
    const key = Math.min(link.a.index, link.b.index) * nodeCount + Math.max(link.a.index, link.b.index);

    if (!bundles.has(key)) bundles.set(key, []);
    bundles.get(key).push(link);
  }
  for (const bundle of bundles.values()) {
    const step = Math.min(BEND_PIXELS, FAN_PIXELS / bundle.length);

    bundle.forEach((link, i) => {
      link.bend = step * (i - (bundle.length - 1) / 2) * (link.a === bundle[0].a ? 1 : -1);
    });
  }
}

// A few switches that hang off the cores, such as those of management hosts, are no level of the
// tree. They share one row above it. Returns the top level of the tree itself.
function foldStragglers(nodes) {
  const count = level => nodes.filter(node => node.level === level).length;
  let top = 1;

  while (count(top + 1) > (top > 1 ? count(top) / 20 : 0)) top++;
  for (const node of nodes) node.level = Math.min(node.level, top + 1);
  return top;
}

// An adapter goes with the first switch that it is cabled to. What sits inside a switch is hidden.
function hangHosts(nodes) {
  for (const node of nodes.filter(each => !each.level)) {
    node.home = node.links.flatMap(link => [link.a, link.b]).find(end => end.level);
    node.hidden = node.kind === 'aggregation' && Boolean(node.home);
    if (node.home && !node.hidden) node.home.hosts.push(node);
  }
}

// For each node, the first node of the piece that it falls in if the tree is cut above a level.
function pieces(nodes, switchLinks, level) {
  const first = nodes.map(node => node.index);
  const find = index => {
    while (first[index] !== index) index = first[index] = first[first[index]];
    return index;
  };

  for (const {a, b} of switchLinks) {
    if (a.level > level || b.level > level) continue;
    const ends = [find(a.index), find(b.index)];
    first[Math.max(...ends)] = Math.min(...ends);
  }
  return first.map(find);
}

// Spreads a row evenly, with a gap wherever one pod ends and the next begins.
function spread(row, podOf) {
  const gap = Math.min(1.5, row.length / 12);
  let place = 0;

  row.forEach((node, i) => {
    if (i && podOf(node) !== podOf(row[i - 1])) place += gap;
    node.x = place + 0.5;
    place += 1;
  });
  for (const node of row) {
    node.x /= place;
    node.room = 1 / place;
  }
}

function placeByLevel(fabric, switchLinks) {
  const {nodes, top} = fabric;
  const highest = nodes.reduce((most, node) => Math.max(most, node.level), 0);
  // Hosts and stragglers need less height than the levels of the tree.
  const heightOf = level => level ? Math.min(level, top + 0.4) - 0.5 : 0;
  const cuts = [];

  for (let level = Math.min(top, 5); level >= 2; level--) cuts.push(pieces(nodes, switchLinks, level));
  const byPiece = (a, b) => cuts.reduce((order, cut) => order || cut[a.index] - cut[b.index], 0);
  const podOf = node => cuts.length && node.level <= 2 ? cuts[cuts.length - 1][node.index] : 0;

  for (let level = 0; level <= highest; level++) {
    const row = nodes.filter(node => node.level === level && !node.hidden);
    const y = 1 - heightOf(level) / heightOf(Math.max(highest, 1));

    row.sort((a, b) => (level < top && byPiece(a, b)) || a.index - b.index);
    spread(row, podOf);
    for (const node of row) node.y = y;
    fabric.rows.push({level, y, count: row.length});
  }
  for (const node of nodes) {
    node.hosts.forEach((host, i) => {
      host.room = 0.9 * Math.min(node.room, node.level > 1 ? 0.05 : 1) / node.hosts.length;
      host.x = node.x + (i + 0.5 - node.hosts.length / 2) * host.room;
      // Hosts on upper switches, such as storage, hang just below them.
      if (node.level > 1) host.y = node.y + 0.15 / top;
    });
  }
}

// A torus or a dragonfly has no levels.
function placeOnRing(fabric) {
  const switches = fabric.nodes.filter(node => node.level);
  const put = (node, turn, radius, share) => Object.assign(node, {
    x: 0.5 + radius * Math.sin(2 * Math.PI * turn),
    y: 0.5 - radius * Math.cos(2 * Math.PI * turn),
    room: 1.6 * share,
  });

  switches.forEach((node, i) => {
    put(node, i / switches.length, 0.43, 1 / switches.length);
    node.hosts.forEach((host, j) => {
      const offset = 0.8 * ((j + 0.5) / node.hosts.length - 0.5);
      put(host, (i + offset) / switches.length, 0.5, 1 / switches.length / node.hosts.length);
    });
  });
}
