// One port and its cable: the state, and the counters of both ends.
import {ask} from '../daemon.js';
import {anchor, cell, element, row, table} from '../dom.js';
import {linkAt} from '../fabric.js';
import {
  count, counted, exponent, gigabits, measured, moment, percent, perSecond, portName,
} from '../words.js';
import {counterHistory} from './counter_history.js';
import {allClear, findingCards, nodeAnchor, reason} from './parts.js';

const TRAFFIC = /words|packets|wait/;

function counterTable(ports) {
  const line = (name, text, style = () => '') => row(name, cell('faint', name),
    ...ports.map(port => cell(style(port), text(port))));
  const erred = Object.keys(Object.assign({}, ...ports.map(port => port.totals)))
    .filter(key => !TRAFFIC.test(key) && ports.some(port => port.totals[key]));

  return table('Counters', ['At', ...ports.map(({port}) => portName(port))], [
    line('Read', port => moment(port.read)),
    line('Sends', port => measured(port.transmit_bytes_per_s, gigabits)),
    line('Receives', port => measured(port.receive_bytes_per_s, gigabits)),
    line('Wait ticks', port => measured(port.wait_ticks_per_s, perSecond)),
    line('Errors', port => measured(port.errors_per_s, perSecond)),
    ...erred.map(key => line(key, port => key in port.totals ? count(port.totals[key]) : '–',
      port => port.rising.includes(key) && 'warning')),
  ]);
}

function bitErrors({verdict, raw_ber: raw, effective_ber: effective, symbol_ber: symbol}) {
  const rates = [['raw', raw], ['after correction', effective], ['symbols', symbol]]
    .filter(([, rate]) => rate !== null).map(([name, rate]) => `${name} ${exponent(rate)}`);

  return rates.length ? `Bit error rates, ${verdict}: ${rates.join(', ')}.` : 'Bit errors are not measured.';
}

function record(cable, node) {
  return element('p', 'small', `${bitErrors(cable)} On record: `,
    anchor({about: node}, `${counted(cable.falls, 'fall')} and ${counted(cable.errors, 'error')}`), '.');
}

function title({from, to}) {
  return element('h3', '', nodeAnchor(from), `:${from.port}`,
    ...to ? [' – ', nodeAnchor(to), `:${to.port}`] : []);
}

export async function linkView({status, fabric, chosen}) {
  const node = `${chosen.node}:${chosen.port}`;
  // Without counters the verdict says so, and the rest is still worth showing.
  const [{nodes: [about]}, {ports}, {cables: [cable]}, history] = await Promise.all([
    ask('why', {node}), ask('counters', {node}).catch(() => ({ports: []})),
    ask('cables', {node}).catch(() => ({cables: []})), counterHistory(node, chosen)]);
  const [link] = about.links;
  const drawn = linkAt(fabric, link.from);
  const facts = [link.state, link.speed, link.load !== null && `load ${percent(link.load)}`];

  return {
    nodes: drawn ? [drawn.a, drawn.b] : [fabric.byGuid.get(about.guid)].filter(Boolean),
    links: drawn ? [drawn] : [],
    children: [
      title(link),
      element('p', 'faint small', facts.filter(Boolean).join(' · ')),
      about.well && allClear(status, [link.errors_per_s]),
      link.reason && reason(link),
      findingCards(about.findings),
      cable && record(cable, node),
      ports.length > 0 && counterTable(ports),
      ...history,
    ],
  };
}
