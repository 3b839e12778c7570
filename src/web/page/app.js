// Keeps the page in step with the daemon, and connects its controls.
import {readMap} from './layout.js';
import * as panels from './panels.js';
import {COLOURINGS, Picture} from './picture.js';

const POLL_MS = 1500;
const EVENTS_KEPT = 300;
const LOST_SHOWN = 100;
const MATCHES_SHOWN = 10;

const {element, button} = panels;
const part = id => document.getElementById(id);
const picture = new Picture(part('picture'), showTip, select);
const view = {version: '', uptime: 0, lastEvent: 0, findings: '', guid: null, trace: null};

async function ask(command, query = {}) {
  const response = await fetch(`api/${command}?${new URLSearchParams(query)}`);
  const answer = await response.json();

  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function showTip(node, x, y) {
  const tip = part('tip');

  tip.hidden = !node;
  if (!node) return;
  tip.textContent = `${node.name} · ${node.present ? `LID ${node.lid}` : 'gone'}`;
  tip.style.left = `${Math.min(x + 12, part('frame').clientWidth - tip.offsetWidth)}px`;
  tip.style.top = `${Math.max(y - 36, 0)}px`;
}

function select(node) {
  view.guid = node ? node.guid : null;
  part('selection').hidden = !node;
  part('node').replaceChildren();
  showSelection();
}

function goTo(port) {
  const node = port && picture.fabric && picture.fabric.byGuid.get(port.guid);

  if (!node) return;
  picture.focus(node);
  select(node);
}

// Fills a panel, unless the reader has asked for something else while the answer was on its way.
async function fill(id, isCurrent, build) {
  const children = await build().catch(error => [element('p', 'error', error.message)]);

  if (isCurrent()) part(id).replaceChildren(...children);
}

async function showSelection() {
  const {guid} = view;

  picture.update({selected: picture.fabric && picture.fabric.byGuid.get(guid)});
  if (!guid) return;
  await fill('node', () => view.guid === guid,
    async () => panels.node((await ask('why', {node: guid})).nodes[0], goTo));
}

async function showPath() {
  const {trace} = view;
  const nodeOf = port => picture.fabric.byGuid.get(port.guid);
  let hops = [];

  if (!trace) return;
  await fill('path', () => view.trace === trace, async () => {
    const answer = await ask('path', trace);

    if (answer.found) hops = answer.hops.map(hop => ({a: nodeOf(hop.from), b: nodeOf(hop.to)}));
    return [...panels.path(answer), button('small', clearPath, 'Clear')];
  });
  if (view.trace === trace) picture.update({path: hops.filter(hop => hop.a && hop.b)});
}

function clearPath() {
  view.trace = null;
  part('path').replaceChildren();
  picture.update({path: []});
}

function search(text) {
  const wanted = text.trim().toLowerCase();
  const nodes = wanted && picture.fabric ? picture.fabric.nodes : [];
  const exact = node => node.name.toLowerCase() === wanted || String(node.lid) === wanted;
  const partly = node => node.name.toLowerCase().includes(wanted) ||
    (wanted.length > 3 && node.guid.includes(wanted));

  return [...nodes.filter(exact), ...nodes.filter(node => !exact(node) && partly(node))];
}

function choose(node) {
  part('matches').replaceChildren();
  goTo(node);
}

function showMatches() {
  const text = part('search').value;
  const found = search(text);
  const rows = found.slice(0, MATCHES_SHOWN).map(node => button('', () => choose(node),
    node.name, element('span', 'faint', ` ${node.kind}`)));

  if (found.length > rows.length) rows.push(element('p', 'faint', `and ${found.length - rows.length} more`));
  if (text.trim() && !found.length) rows.push(element('p', 'faint', 'No node fits.'));
  part('matches').replaceChildren(...rows.map(row => element('li', '', row)));
}

function setColouring(colouring) {
  picture.update({colouring});
  part('legend').replaceChildren(...COLOURINGS[colouring].map(({label, colour}) => {
    const swatch = element('i');

    swatch.style.background = `var(--${colour})`;
    return element('li', 'faint', swatch, label);
  }));
}

function showRole(style, text) {
  Object.assign(part('role'), {className: `badge ${style}`, textContent: text});
}

function showStatus(status) {
  const rows = panels.findings(status.findings, goTo);
  const more = status.finding_total - rows.length;
  // Rebuilding the list takes the keyboard's focus from it, so ages move only now and then.
  const key = JSON.stringify([status.findings.map(each => each.text), more, status.uptime_s >> 4]);

  showRole(...panels.role(status));
  part('summary').replaceChildren(...panels.summary(status));
  part('finding-count').textContent = status.finding_total || '';
  if (key === view.findings) return;
  view.findings = key;
  if (more) rows.push(element('li', 'faint', `and ${more} more: see weft status --all`));
  if (!rows.length) rows.push(element('li', 'faint', 'None.'));
  part('findings').replaceChildren(...rows);
}

function showFabric(fabric) {
  const lost = fabric.nodes.filter(node => node.kind === 'host' && !node.present);

  picture.update({fabric, path: []});
  part('losses').hidden = !lost.length;
  part('lost-count').textContent = lost.length;
  part('lost').replaceChildren(...lost.slice(0, LOST_SHOWN).map(host => panels.lostHost(host, goTo)));
}

async function showEvents() {
  const {events, newest} = await ask('events', {after: view.lastEvent, last: EVENTS_KEPT});
  const list = part('events');

  view.lastEvent = newest;
  list.prepend(...events.reverse().map(panels.event));
  while (list.children.length > EVENTS_KEPT) list.lastChild.remove();
}

async function refresh() {
  const status = await ask('status');
  const version = JSON.stringify([status.generation, status.perfmgr.sweeps, status.fabric,
    status.finding_counts, status.drained]);

  // A daemon that restarted numbers its events and generations from the start.
  if (status.uptime_s < view.uptime) Object.assign(view, {version: '', lastEvent: 0});
  view.uptime = status.uptime_s;
  showStatus(status);
  await showEvents();
  if (version === view.version) return;
  showFabric(readMap(await ask('map')));
  view.version = version;
  await Promise.all([showSelection(), showPath()]);
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
    document.body.classList.remove('stale');
  } catch (error) {
    showRole('error', `No answer: ${error.message}`);
    document.body.classList.add('stale');
  }
  setTimeout(poll, POLL_MS);
}

part('search').addEventListener('input', showMatches);
part('search').addEventListener('keydown', ({key, target}) => {
  if (key === 'Enter') choose(search(target.value)[0]);
  if (key === 'Escape') choose(null);
});
part('colouring').addEventListener('change', ({target}) => setColouring(target.value));
part('zoom-in').addEventListener('click', () => picture.move(picture.zoom * 2, picture.centre));
part('zoom-out').addEventListener('click', () => picture.move(picture.zoom / 2, picture.centre));
part('fit').addEventListener('click', () => picture.fit());
part('deselect').addEventListener('click', () => select(null));
part('path-form').addEventListener('submit', event => {
  event.preventDefault();
  view.trace = {from: part('from').value, to: part('to').value};
  picture.fit();
  showPath();
});
setColouring(document.querySelector('#colouring :checked').value);
poll();
