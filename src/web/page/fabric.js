// The daemon's map as nodes and links that refer to each other.
import {layOut} from './picture/layout.js';
import {portName, shortName} from './words.js';

export function farEnd(link, node) {
  return link.a === node ? link.b : link.a;
}

// A link's two ends, as the daemon describes ports.
export function endsOf({a, aPort, b, bPort}) {
  return [{node: a.name, guid: a.guid, port: aPort}, {node: b.name, guid: b.guid, port: bPort}];
}

export function linkName(link) {
  return endsOf(link).map(portName).join(' – ');
}

export function linkAt(fabric, {guid, port}) {
  const node = fabric.byGuid.get(guid);

  return node && node.links.find(link => (
    (link.a === node && link.aPort === port) || (link.b === node && link.bPort === port)));
}

function build(map) {
  const nodes = map.nodes.map(([, guid, kind, , level], index) => (
    {index, guid, kind, level, mapLevel: level, links: [], hosts: [], x: 0, y: 0}));
  const links = map.links.map(([a, aPort, b, bPort]) => ({a: nodes[a], aPort, b: nodes[b], bPort, bend: 0}));
  const fabric = {nodes, links, byGuid: new Map(nodes.map(node => [node.guid, node]))};

  for (const link of links) {
    link.a.links.push(link);
    link.b.links.push(link);
  }
  layOut(fabric);
  return fabric;
}

function hasSameCabling({nodes, links}, map) {
  return nodes.length === map.nodes.length && links.length === map.links.length &&
    map.nodes.every(([, guid, , , level], i) => nodes[i].guid === guid && nodes[i].mapLevel === level) &&
    map.links.every(([a, aPort, b, bPort], i) => links[i].a.index === a && links[i].aPort === aPort &&
      links[i].b.index === b && links[i].bPort === bPort);
}

// Most maps differ from the last only in states and rates, and then need no new layout.
export function readMap(map, previous) {
  const fabric = previous && hasSameCabling(previous, map) ? previous : build(map);

  fabric.nodes.forEach((node, i) => {
    const row = map.nodes[i];

    if (node.name !== row[0]) node.label = shortName(row[0]);
    [node.name, , , node.lid, , node.present] = row;
  });
  fabric.links.forEach((link, i) => {
    [, , , , link.state, link.severity, link.load, link.errors] = map.links[i];
    link.ber = map.raw_bers[i];
  });
  return fabric;
}
