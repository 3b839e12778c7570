// The route between two nodes, hop by hop.
import {ask} from '../daemon.js';
import {anchor, cell, element, row, table} from '../dom.js';
import {linkAt} from '../fabric.js';
import {findingCards, portAnchor} from './parts.js';

export async function pathView({fabric, chosen: {from, to, pkey}}) {
  if (!from || !to) return {children: []};
  const answer = await ask('path', {from, to, pkey});

  if (!answer.found) return {children: [element('p', 'error', `No path, because ${answer.reason}.`)]};
  const links = answer.hops.map(hop => linkAt(fabric, hop.from)).filter(Boolean);

  return {
    links,
    nodes: links.flatMap(link => [link.a, link.b]),
    children: [
      element('p', 'small', `SL ${answer.sl} · MTU ${answer.mtu} · ${answer.rate_mbps / 1000} Gb/s · ` +
        `P_Key ${answer.pkey} (${answer.partition})`),
      table('Hops', ['Hop', 'Out of', 'Into', 'VL', 'Speed'], answer.hops.map((hop, i) => row(i,
        cell('faint', i + 1),
        cell('', portAnchor(hop.from)),
        cell('', portAnchor(hop.to)),
        cell('', hop.lane === null ? '?' : hop.lane),
        cell('', hop.speed)))),
      findingCards(answer.hops.flatMap(hop => hop.findings.map(finding => ({...finding, port: hop.from})))),
      element('p', '', anchor({from: null, to: null, pkey: null}, 'Clear')),
    ],
  };
}
