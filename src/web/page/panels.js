// The daemon's answers as elements. Text from the fabric only ever becomes text nodes.

const STATE_CLASSES = {active: 'good', down: 'error', drained: 'drained'};

export function element(tag, className, ...children) {
  const made = document.createElement(tag);

  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function button(className, onClick, ...children) {
  const made = element('button', className, ...children);

  made.addEventListener('click', onClick);
  return made;
}

function age(seconds) {
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

function portName(port) {
  if (!port) return '?';
  return port.port ? `${port.node}:${port.port}` : port.node;
}

function table(headings, rows) {
  return element('div', 'scroll', element('table', '',
    element('tr', '', ...headings.map(heading => element('th', '', heading))),
    ...rows.map(cells => element('tr', '', ...cells.map(([style, text]) => element('td', style, text))))));
}

export function role(status) {
  if (status.state === 'standby') return ['good', 'Standby'];
  if (!status.subnet_up) return ['error', `Subnet not up (${status.state})`];
  return ['good', `Master, subnet up${status.simulated ? ' (simulated)' : ''}`];
}

export function summary({fabric, routing, sm}) {
  const count = number => number.toLocaleString('en');
  const sound = routing && routing.verdict === 'sound';

  return [
    ['Switches', count(fabric.switches)],
    ['Hosts', count(fabric.hosts)],
    ['Active links', `${count(fabric.active_links)} of ${count(fabric.links + fabric.down_links)}`,
      fabric.active_links < fabric.links + fabric.down_links && 'warning'],
    routing && ['Routing', `${routing.engine}, ${sound ? 'verified' : 'credit loop'}`, !sound && 'error'],
    sm.repairs > 0 && ['Last repair', `${(1000 * sm.last_repair_s).toFixed(1)} ms`],
  ].filter(Boolean).map(([name, value, style]) => (
    element('div', '', element('dt', '', name), element('dd', style, value))));
}

export function findings(list, onPort) {
  return list.map(finding => element('li', '', button(finding.severity, () => onPort(finding.port),
    element('span', 'small', `${finding.severity} · ${finding.kind} · for ${age(finding.age_s)}`),
    element('span', 'text', finding.text),
    element('span', 'faint', finding.remedy))));
}

export function lostHost(host, onNode) {
  return element('li', '', button('error', () => onNode(host),
    element('span', 'text', host.home ? `${host.name}, last on ${host.home.name}` : host.name)));
}

export function node(about, onPort) {
  const troubled = about.links.filter(link => link.reason && !link.finding).slice(0, 3);
  const lid = about.lid ? ` · LID ${about.lid}` : '';
  const verdict = about.present ? ['warning', 'Needs attention.'] : ['error', 'Gone from the fabric.'];

  return [
    element('h3', '', about.name),
    element('p', 'faint small', `${about.kind} · ${about.guid}${lid}`),
    element('p', ...about.well ? ['good', 'Nothing is wrong.'] : verdict),
    ...troubled.map(link => element('p', 'small',
      `Port ${link.from.port}, for ${age(link.age_s)}: ${link.reason}. ${link.remedy}.`)),
    element('ul', 'cards', ...findings(about.findings, onPort)),
    table(['Port', 'To', 'State', 'Speed', 'Load'], about.links.map(link => [
      ['', link.from.port],
      ['name', portName(link.to)],
      [STATE_CLASSES[link.state] || 'warning', link.state],
      [link.possible_speed && 'warning', link.speed || ''],
      ['', link.load === null ? '' : `${Math.round(100 * link.load)}%`],
    ])),
  ];
}

export function path(answer) {
  if (!answer.found) return [element('p', 'error', `No path, because ${answer.reason}.`)];
  return [
    element('p', 'small', `SL ${answer.sl} · MTU ${answer.mtu} · ${answer.rate_mbps / 1000} Gb/s · ` +
      `P_Key ${answer.pkey} (${answer.partition})`),
    table(['', 'Out of', 'Into', 'Lane', 'Speed'], answer.hops.map((hop, i) => [
      ['faint', i + 1],
      ['name', portName(hop.from)],
      ['name', portName(hop.to)],
      ['', hop.lane === null ? '?' : hop.lane],
      ['', hop.speed],
    ])),
  ];
}

export function event({time, level, text}) {
  return element('li', '', element('time', '', new Date(time).toLocaleTimeString('en-GB')),
    element('span', level === 'error' ? 'error' : '', text));
}
