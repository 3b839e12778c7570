// The latest lines of the daemon's log; or, given a time or a node, its history. They are asked for
// whole each time, so that a restart of the daemon, which numbers them anew, needs no care.
import {selectPort} from '../address.js';
import {ask} from '../daemon.js';
import {anchor, element} from '../dom.js';
import {moment} from '../words.js';

const EVENTS_SHOWN = 300;

export function searchesHistory({since, until, about, event}) {
  return Boolean(since || until || about || event);
}

function line({sequence, time, level, text, kind, ports}) {
  return element('li', {'data-key': `${sequence} ${time}`}, element('time', '', moment(time)),
    kind && element('span', 'kind', ports.length ? anchor(selectPort(ports[0]), kind) : kind),
    element('span', level === 'error' && 'error', text));
}

// What lies before the oldest line that is shown.
function edge({events, more, history_begins: begins}) {
  if (more) return anchor({until: events[0].time}, 'Earlier events');
  return `${events.length ? '' : 'Nothing fits. '}The history begins at ${moment(begins)}.`;
}

export async function eventsView({chosen}) {
  const {since, until, about, event} = chosen;
  const answer = await ask('events', {last: EVENTS_SHOWN, since, until, node: about, kind: event});

  return {children: [
    element('ol', '', ...answer.events.map(line).reverse()),
    searchesHistory(chosen) && element('p', 'faint', edge(answer)),
  ]};
}
