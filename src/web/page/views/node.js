// A switch or an adapter: what `why` says of it, and its ports.
import {select, selectPort} from '../address.js';
import {ask} from '../daemon.js';
import {anchor, cell, element, row, table} from '../dom.js';
import {measured, percent, perSecond} from '../words.js';
import {guestReasons, guestTable} from './guests.js';
import {allClear, findingCards, portAnchor, reason, stateCell} from './parts.js';

const REASONS_SHOWN = 3;

function verdict(about, status) {
  if (about.well) return allClear(status, about.links.map(link => link.errors_per_s));
  if (about.present) return element('p', 'warning', 'Needs attention.');
  return element('p', 'error', 'Gone from the fabric.');
}

function portRow(link) {
  return row(link.from.port,
    cell('', anchor(selectPort(link.from), link.from.port)),
    cell('', portAnchor(link.to)),
    stateCell(link.state),
    cell(link.possible_speed && 'warning', link.speed),
    cell('', measured(link.load, percent)),
    cell(link.errors_per_s > 0 && 'warning', measured(link.errors_per_s, perSecond)));
}

export async function nodeView({status, fabric, chosen}) {
  const [about] = (await ask('why', {node: chosen.node})).nodes;
  const node = fabric.byGuid.get(about.guid);

  return {
    nodes: [node].filter(Boolean),
    links: node ? node.links : [],
    children: [
      element('h3', '', about.name),
      element('p', 'faint small', `${about.kind} · ${about.guid}${about.lid ? ` · LID ${about.lid}` : ''}`),
      element('p', 'choices', anchor({about: about.guid}, 'Its history'),
        about.kind === 'host' && anchor(select({machine: about.guid}), 'Its machine')),
      verdict(about, status),
      ...about.links.filter(link => link.reason && !link.finding).slice(0, REASONS_SHOWN).map(reason),
      ...guestReasons(about),
      findingCards(about.findings),
      table('Ports', ['Port', 'To', 'State', 'Speed', 'Load', 'Errors'], about.links.map(portRow)),
      guestTable(about.guests),
    ],
  };
}
