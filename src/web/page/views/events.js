// The latest lines of the daemon's log. They are asked for whole each time, so that a restart of the
// daemon, which numbers them anew, needs no care.
import {ask} from '../daemon.js';
import {element} from '../dom.js';
import {moment} from '../words.js';

const EVENTS_SHOWN = 300;

function line({sequence, time, level, text}) {
  return element('li', {'data-key': `${sequence} ${time}`}, element('time', '', moment(time)),
    element('span', level === 'error' && 'error', text));
}

export async function eventsView() {
  const {events} = await ask('events', {last: EVENTS_SHOWN});

  return {children: [element('ol', '', ...events.reverse().map(line))]};
}
