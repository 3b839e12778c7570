// Pieces that several views share.
import {href, select, selectPort} from '../address.js';
import {anchor, cell, element} from '../dom.js';
import {moment, portName, sentence} from '../words.js';
import {counterDoubt} from './header.js';

const STATE_STYLES = {active: 'good', down: 'error', drained: 'drained'};

export function stateCell(state) {
  return cell(STATE_STYLES[state] || 'warning', state);
}

export function portAnchor(port) {
  return port ? anchor(selectPort(port), portName(port)) : '?';
}

export function nodeAnchor({guid, node}) {
  return anchor(select({node: guid}), node);
}

// A card leads somewhere if it is given the changes to the address.
export function card(key, severity, changes, ...lines) {
  return element('li', {'data-key': key},
    element(changes ? 'a' : 'div', {class: `card ${severity}`, href: changes && href(changes)}, ...lines));
}

export function findingCards(findings) {
  return element('ul', 'cards', ...findings.map(({kind, severity, since, text, remedy, port}) => card(
    `${kind} ${port && port.guid} ${port && port.port}`, severity, port && selectPort(port),
    element('span', 'small', `${severity} · ${kind}${since ? ` · since ${moment(since)}` : ''}`),
    element('span', 'text', text),
    element('span', 'faint small', remedy))));
}

// "Nothing is wrong" is said only of links whose errors were counted, and lately. A rate takes two sweeps.
export function allClear(status, errorRates) {
  const unread = errorRates.includes(null) && 'not every port has been measured';
  const doubt = counterDoubt(status) || unread;

  if (doubt) return element('p', 'warning', `No fault is known, but ${doubt}.`);
  return element('p', 'good', 'Nothing is wrong.');
}

// What `why` says is the matter with a link.
export function reason(link) {
  return element('p', 'small',
    `Port ${link.from.port}, since ${moment(link.since)}: ${link.reason}. ${sentence(link.remedy)}`);
}
