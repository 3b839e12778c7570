// The open findings, by kind and by page, and the hosts that are gone.
import {select} from '../address.js';
import {ask} from '../daemon.js';
import {choice, element, paged} from '../dom.js';
import {count} from '../words.js';
import {allClear, card, findingCards} from './parts.js';

// A host that is gone is no finding, since hosts get switched off, but it is listed like one.
const GONE = 'hosts_gone';
const GONE_SHOWN = 5;

function hostCards(hosts) {
  return element('ul', {class: 'cards', 'data-key': GONE}, ...hosts.map(host => (
    card(host.guid, 'error', select({node: host.guid}),
      element('span', 'text', `${host.name} is gone${host.home ? `, last on ${host.home.name}` : ''}`)))));
}

export async function findingsView({status, fabric, chosen}) {
  const {findings} = status.finding_total > status.findings.length ? await ask('status', {all: 1}) : status;
  const gone = fabric.nodes.filter(node => node.kind === 'host' && !node.present);
  const kinds = [...Object.values(status.finding_counts).flatMap(Object.entries), [GONE, gone.length]]
    .filter(([, number]) => number);
  const [kind, total] = kinds.find(([name]) => name === chosen.kind) || [null, status.finding_total];
  const listed = kind === GONE ? gone : findings.filter(finding => !kind || finding.kind === kind);
  const {shown, pager} = paged(listed, chosen);

  return {children: [
    kinds.length > 1 && element('p', 'choices', choice({kind: null, page: null}, !kind, 'all'),
      ...kinds.map(([name, number]) => (
        choice({kind: name, page: null}, name === kind, `${name} ${count(number)}`)))),
    !kinds.length && status.subnet_up &&
      allClear(status, fabric.links.filter(link => link.state === 'active').map(link => link.errors)),
    !kinds.length && !status.subnet_up && element('p', 'faint', 'This manager has no findings.'),
    pager,
    kind === GONE ? hostCards(shown) : findingCards(shown),
    !kind && hostCards(gone.slice(0, GONE_SHOWN)),
    total > listed.length && element('p', 'faint',
      `${count(total - listed.length)} more lie beyond the worst ${count(findings.length)} findings.`),
  ]};
}
