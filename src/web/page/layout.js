// Turns the daemon's map into nodes and links, and gives each node a place in the unit square.

export function readMap(map) {
  const nodes = map.nodes.map(([name, guid, kind, lid, level, present], index) => (
    {index, name, guid, kind, lid, level, present, links: [], hosts: [], x: 0, y: 0}));
  const links = map.links.map(([a, aPort, b, bPort, state, severity, load, errors]) => (
    {a: nodes[a], aPort, b: nodes[b], bPort, state, severity, load, errors}));

  for (const link of links) {
    link.a.links.push(link);
    link.b.links.push(link);
  }
  const fabric = {nodes, links, byGuid: new Map(nodes.map(node => [node.guid, node])), rows: []};
  fabric.top = foldStragglers(nodes);
  const trunks = links.filter(link => link.a.level && link.b.level);

  fabric.ring = trunks.filter(link => link.a.level === link.b.level).length > trunks.length / 2;
  hangHosts(nodes);
  if (fabric.ring) placeOnRing(fabric);
  else placeByLevel(fabric, trunks);
  return fabric;
}

export function farEnd(link, node) {
  return link.a === node ? link.b : link.a;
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
    node.home = node.links.map(link => farEnd(link, node)).find(far => far.level);
    node.hidden = node.kind === 'aggregation' && Boolean(node.home);
    if (node.home && !node.hidden) node.home.hosts.push(node);
  }
}

// For each node, the first node of the piece that it falls in if the tree is cut above a level.
function pieces(nodes, trunks, level) {
  const first = nodes.map(node => node.index);
  const find = index => {
    while (first[index] !== index) index = first[index] = first[first[index]];
    return index;
  };

  for (const {a, b} of trunks) {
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

function placeByLevel(fabric, trunks) {
  const {nodes, top} = fabric;
  const highest = nodes.reduce((most, node) => Math.max(most, node.level), 0);
  // Hosts and stragglers need less height than the levels of the tree.
  const heightOf = level => level ? Math.min(level, top + 0.4) - 0.5 : 0;
  const cuts = [];

  for (let level = Math.min(top, 5); level >= 2; level--) cuts.push(pieces(nodes, trunks, level));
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
