// Keeps the page in step with the daemon and with its own address.
import {address, amend, go, select, selectPort, subjectOf} from './address.js';
import {COLOURINGS, colouringOf} from './colourings.js';
import {ask} from './daemon.js';
import {choice, element, part, show} from './dom.js';
import {endsOf, linkName, readMap} from './fabric.js';
import {Panel} from './panel.js';
import {listen} from './picture/gestures.js';
import {Picture} from './picture/picture.js';
import {Search} from './search.js';
import {eventsView, searchesHistory} from './views/events.js';
import {findingsView} from './views/findings.js';
import {counterDoubt, role, silence, summary} from './views/header.js';
import {jobsView, jobView} from './views/jobs.js';
import {linkView} from './views/link.js';
import {machinesView, machineView} from './views/machines.js';
import {nodeView} from './views/node.js';
import {pathView} from './views/path.js';
import {tenantsView, tenantView} from './views/tenants.js';
import {worstView} from './views/worst.js';
import {count, measured, percent, perSecond} from './words.js';

const POLL_MS = 1500;
const SETTLE_MS = 250;
const NOTHING = [];

const TABS = new Map([
  ['findings', {label: 'Findings', view: findingsView}],
  ['worst', {label: 'Worst links', view: worstView}],
  ['machines', {label: 'Machines', view: machinesView}],
  ['tenants', {label: 'Tenants', view: tenantsView}],
  ['jobs', {label: 'Jobs', view: jobsView}],
  ['path', {label: 'Path', view: pathView}],
]);

// The first whose key is in the address fills the upper panel.
const SUBJECTS = [
  ['port', linkView], ['node', nodeView], ['machine', machineView], ['tenant', tenantView], ['job', jobView],
];

// `version` changes whenever the map may have, and `news` with each line of the log.
const known = {status: null, fabric: null, start: 0, version: '', news: ''};
const contact = {time: Date.now(), error: null};
const panels = {
  subject: new Panel(part('subject'), showSelection),
  tab: new Panel(part('tab'), showPicture),
  events: new Panel(part('events')),
};
const picture = new Picture(part('picture'), noteMove);
const {viewport} = picture;
let settling = null;
let revealed = '';

// Lets the browser handle input and draw, between steps that are long on a large fabric.
const pause = () => new Promise(resolve => setTimeout(resolve));

const tabOf = chosen => TABS.has(chosen.tab) ? chosen.tab : 'findings';

// The zoom goes into the address once the view has come to rest.
function noteMove() {
  const {hash} = location;

  clearTimeout(settling);
  settling = setTimeout(() => location.hash === hash && amend({at: String(viewport)}), SETTLE_MS);
}

function showContact() {
  const alarm = silence(contact, Boolean(known.fabric));

  if (!alarm && !known.status) return;
  const [style, text] = alarm ? ['error', 'Out of date'] : role(known.status);

  part('role').className = `badge ${style}`;
  show(part('role'), [new Text(text)]);
  show(part('alarm'), [alarm && new Text(alarm)]);
  document.body.classList.toggle('stale', Boolean(alarm));
}

function showChoices(chosen) {
  const colouring = colouringOf(chosen);
  const total = known.status.finding_total;

  show(part('colouring'), Object.entries(COLOURINGS).map(([colour, each]) => (
    choice({colour, page: null, tab: each.needsCounters ? 'worst' : chosen.tab}, each === colouring,
      each.label))));
  show(part('legend'), colouring.classes.map(({label, colour}) => (
    element('li', 'faint', element('i', `swatch-${colour}`), label))));
  show(part('tabs'), [...TABS].map(([tab, {label}]) => choice({tab, page: null}, tab === tabOf(chosen),
    label, tab === 'findings' && total > 0 && ` ${count(total)}`)));
}

// Lights what the panels ask for, and brings it into sight if the reader has just chosen it.
function showPicture() {
  const chosen = address();
  const lit = [panels.subject.shown, panels.tab.shown].find(each => each.nodes.length);
  const topic = lit ? lit.topic : '';
  const scene = {fabric: known.fabric, version: known.version, colouring: colouringOf(chosen),
    nodes: lit ? lit.nodes : NOTHING, links: lit ? lit.links : NOTHING};

  if (Object.keys(scene).some(key => !picture.scene || scene[key] !== picture.scene[key])) {
    picture.show(scene);
  }
  if (lit && topic !== revealed && !chosen.at) picture.reveal(lit.nodes);
  revealed = topic;
  if (!chosen.at && viewport.zoom > 1 && !panels.subject.building && !panels.tab.building) noteMove();
}

function showSelection(isNew) {
  part('selection').hidden = !panels.subject.shown.topic;
  if (isNew) part('selection').scrollIntoView({block: 'nearest'});
  showPicture();
}

function render() {
  const chosen = address();
  const state = {...known, chosen};
  const tab = tabOf(chosen);
  const [, view] = SUBJECTS.find(([key]) => chosen[key]) || [null, async () => ({})];
  // The links in every panel hold the rest of the address, so they change with it.
  const version = JSON.stringify([known.version, counterDoubt(known.status), {...chosen, at: null}]);

  showChoices(chosen);
  part('path-form').hidden = tab !== 'path';
  show(part('log-title'), [new Text(searchesHistory(chosen) ? 'History' : 'Log')]);
  panels.subject.fill(subjectOf(chosen), version, view, state);
  panels.tab.fill(tab === 'path' ? `${tab} ${chosen.from} ${chosen.to}` : tab,
    version + (tab === 'findings' ? known.news : ''), TABS.get(tab).view, state);
  panels.events.fill(JSON.stringify([chosen.since, chosen.until, chosen.about, chosen.event]),
    version + known.news, eventsView, state);
  showPicture();
}

function follow() {
  const chosen = address();

  for (const input of document.querySelectorAll('form [name]')) {
    if (input.dataset.shown !== (chosen[input.name] || '')) input.value = chosen[input.name] || '';
    input.dataset.shown = chosen[input.name] || '';
  }
  if (!known.fabric) return;
  viewport.ring = known.fabric.ring;
  if (chosen.at) viewport.restore(chosen.at);
  else if (!location.hash.slice(1)) viewport.fit();
  render();
}

// When the daemon started, which tells a restart even to a tab that slept through it.
function startOf(status) {
  const start = Date.now() / 1000 - status.uptime_s;

  if (Math.abs(start - known.start) > 3 || (known.status && status.uptime_s < known.status.uptime_s)) {
    known.start = start;
  }
  return known.start;
}

async function refresh() {
  const [status, {events}] = await Promise.all([ask('status'), ask('events', {last: 1})]);
  const version = JSON.stringify([startOf(status), status.state, status.generation, status.perfmgr.sweeps,
    status.fabric, status.finding_counts, status.drained]);
  const isFirst = !known.fabric;

  show(part('summary'), summary(status));
  if (version !== known.version) {
    const map = await ask('map');

    await pause();
    known.fabric = readMap(map, known.fabric);
    await pause();
  }
  Object.assign(contact, {time: Date.now(), error: null});
  Object.assign(known, {status, version, news: JSON.stringify(events)});
  if (isFirst) follow();
  else render();
}

// Resolves after the pause between polls, or as soon as the tab is shown or hidden.
function nextTurn() {
  return new Promise(resolve => {
    setTimeout(resolve, POLL_MS);
    document.onvisibilitychange = resolve;
  });
}

async function poll() {
  for (;;) {
    if (!document.hidden) await refresh().catch(error => Object.assign(contact, {error}));
    showContact();
    await nextTurn();
  }
}

function describeLink(link) {
  return `${linkName(link)} · ${link.state} · load ${measured(link.load, percent)} · ` +
    `errors ${measured(link.errors, perSecond)}`;
}

function hover(point) {
  const tip = part('tip');
  const node = point && picture.nodeAt(point);
  const link = point && !node ? picture.linkAt(point) : null;

  picture.hover(link);
  tip.hidden = !node && !link;
  if (tip.hidden) return;
  tip.textContent = link ? describeLink(link) : `${node.name} · ${node.present ? `LID ${node.lid}` : 'gone'}`;
  tip.style.left = `${Math.max(Math.min(point.x + 12, part('frame').clientWidth - tip.offsetWidth), 0)}px`;
  tip.style.top = `${Math.max(point.y - 12 - tip.offsetHeight, 0)}px`;
}

// What is tapped is in sight already, so the view stays.
function tap(point) {
  const node = picture.nodeAt(point);
  const link = !node && picture.linkAt(point);

  go({...link ? selectPort(endsOf(link)[0]) : select(node ? {node: node.guid} : {}), at: String(viewport)});
}

function submit(event) {
  event.preventDefault();
  go({...event.target.id === 'path-form' && select(), ...Object.fromEntries(new FormData(event.target))});
}

function press(event) {
  if (event.key === 'Escape' && subjectOf(address())) go(select());
  if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  part('search').select();
}

new Search(() => known.fabric);
listen(part('picture'), viewport, hover, tap);
part('zoom-in').addEventListener('click', () => viewport.zoomBy(2));
part('zoom-out').addEventListener('click', () => viewport.zoomBy(0.5));
part('fit').addEventListener('click', () => viewport.fit());
part('log-clear').addEventListener('click', () => go({since: null, until: null, about: null, event: null}));
part('deselect').addEventListener('click', () => go(select()));
document.addEventListener('submit', submit);
document.addEventListener('keydown', press);
window.addEventListener('hashchange', follow);
setInterval(showContact, 1000);
poll();
