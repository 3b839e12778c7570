// Machines, in a list and one at a time, with their rails.
import {href, select} from '../address.js';
import {ask} from '../daemon.js';
import {anchor, cell, choice, element, paged, row, table} from '../dom.js';
import {counted} from '../words.js';
import {guestTable} from './guests.js';
import {allClear, portAnchor} from './parts.js';

const railName = rail => rail.device || `rail ${rail.rail}`;

// A mark for each rail. Its shape tells a fault as well as its colour does.
function railMarks({rails, lacking}) {
  return [
    ...rails.map(rail => element('a', {
      class: rail.problem ? 'error' : 'good', href: href(select({node: rail.guid})),
      title: `${railName(rail)}: ${rail.problem || rail.state}`,
    }, rail.problem ? '✕' : '●')),
    ...lacking.map(device => element('span', {class: 'error', title: `${device}: lacking`}, '○')),
  ];
}

function guestsOf({rails}) {
  return rails.flatMap(rail => rail.guests.map(guest => ({...guest, device: railName(rail)})));
}

function problemsOf({rails, lacking}) {
  const idle = guestsOf({rails}).filter(guest => guest.state !== 'active').length;

  return [...rails.filter(rail => rail.problem).map(rail => `${railName(rail)} ${rail.problem}`),
    ...lacking.map(device => `${device} lacking`),
    ...idle ? [`${counted(idle, 'guest')} not active`] : []];
}

function machineRow(machine) {
  return row(machine.name,
    cell('', anchor(select({machine: machine.name}), machine.name)),
    cell('rails', ...railMarks(machine)),
    cell('', guestsOf(machine).length),
    cell('wraps', problemsOf(machine).join(', ')));
}

export async function machinesView({chosen}) {
  const {machines, nameless_adapters: nameless} = await ask('machines', {problems: chosen.all ? 0 : 1});
  const {shown, pager} = paged(machines, chosen);

  return {children: [
    element('p', 'choices', choice({all: null, page: null}, !chosen.all, 'With problems'),
      choice({all: 1, page: null}, chosen.all, 'All')),
    pager,
    !machines.length && element('p', 'faint', chosen.all ? 'There are none.' : 'None has a known problem.'),
    machines.length > 0 &&
      table('Machines', ['Machine', 'Rails', 'Guests', 'Problems'], shown.map(machineRow)),
    nameless > 0 && element('p', 'faint small', `Without a host name: ${counted(nameless, 'adapter')}.`),
  ]};
}

function railRow(rail) {
  return row(rail.guid,
    cell('', rail.rail),
    cell('', anchor(select({node: rail.guid}), rail.device || rail.guid)),
    cell('', portAnchor(rail.attached_to)),
    cell(rail.problem ? 'error' : 'good', rail.problem || rail.state),
    cell('', rail.speed));
}

// The address names a machine, or any one of its adapters.
export async function machineView({status, fabric, chosen}) {
  const [machine] = (await ask('machines', {node: chosen.machine})).machines;

  if (!machine) return {children: [element('p', 'faint', 'It has no host name, and so is in no machine.')]};
  const adapters = machine.rails.map(rail => fabric.byGuid.get(rail.guid)).filter(Boolean);
  const links = adapters.flatMap(adapter => adapter.links);
  const problems = problemsOf(machine);

  return {
    nodes: adapters,
    links,
    children: [
      element('h3', '', machine.name),
      element('p', 'faint small', `machine · ${counted(machine.rails.length, 'rail')}`),
      !problems.length ? allClear(status, links.map(link => link.errors)) :
        element('p', 'warning', `Needs attention: ${problems.join(', ')}.`),
      table('Rails', ['Rail', 'Device', 'To', 'State', 'Speed'], machine.rails.map(railRow)),
      guestTable(guestsOf(machine)),
    ],
  };
}
