// The manager's role, the fabric in figures, and how far all of it can be trusted.
import {element} from '../dom.js';
import {age, count, moment} from '../words.js';

// Several polls, so that one slow answer raises no alarm.
const SILENCE_S = 5;

// Why counters cannot be relied on, as a clause; or null if they can.
export function counterDoubt({perfmgr, state}) {
  const overdue = perfmgr.last_sweep_age_s > 2 * perfmgr.sweep_time_s + perfmgr.last_sweep_s + SILENCE_S;

  if (state !== 'master') return 'errors and load are not measured, since only the master reads them';
  if (!perfmgr.sweeps) {
    return `errors and load are not measured${perfmgr.enabled ? ' yet' : ', since polling is off'}`;
  }
  if (!perfmgr.enabled) return 'the counters are old, since polling is off';
  return overdue ? 'the counters are old, since a sweep is overdue' : null;
}

function counterAge(status) {
  const {perfmgr} = status;

  if (status.state !== 'master' || !perfmgr.sweeps) return 'not measured';
  return `${age(perfmgr.last_sweep_age_s)} old${perfmgr.enabled ? '' : ', polling off'}`;
}

export function role(status) {
  if (status.standby) {
    const {master, view_age_s: seconds} = status.standby;

    const where = master ? `; the master is on ${master.node}` : '';

    return ['warning', `Standby, with a view up to ${age(seconds)} old${where}`];
  }
  if (!status.subnet_up) return ['error', `Subnet not up (${status.state})`];
  return ['good', `Master, subnet up${status.simulated ? ' (simulated)' : ''}`];
}

// What to say if the page is out of touch, or null. `contact` has the time of the last whole
// refresh, or else of the page's opening, and the error of the last try.
export function silence(contact, hasFabric) {
  const seconds = (Date.now() - contact.time) / 1000;
  const {error} = contact;

  if (!error && seconds < SILENCE_S) return null;
  let cause = 'No answer has come from weft web, or from weftd behind it';

  if (error) cause = error.code ? `weftd does not answer: ${error.message}` : 'weft web does not answer';
  if (!hasFabric) return `${cause}.`;
  return `${cause}. This is the fabric of ${moment(contact.time)}, ${age(seconds)} ago.`;
}

export function summary(status) {
  const {fabric, routing, sm} = status;
  const sound = routing && routing.verdict === 'sound';

  return [
    ['Switches', count(fabric.switches)],
    ['Hosts', count(fabric.hosts)],
    ['Active links', `${count(fabric.active_links)} of ${count(fabric.links + fabric.down_links)}`,
      fabric.active_links < fabric.links + fabric.down_links && 'warning'],
    routing && ['Routing', `${routing.engine}, ${sound ? 'verified' : 'credit loop'}`, !sound && 'error'],
    ['Counters', counterAge(status), counterDoubt(status) && 'warning'],
    sm.repairs > 0 && ['Last repair', `${(1000 * sm.last_repair_s).toFixed(1)} ms`],
  ].filter(Boolean).map(([name, value, style]) => (
    element('div', {'data-key': name}, element('dt', '', name), element('dd', style, value))));
}
