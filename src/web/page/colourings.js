// The ways to judge a link. Each has its classes in the order of drawing, of which a link is in the
// last that has it. A class with a width stands out however many links surround it. `badness` ranks
// the links, and is 0 or null for those that are not worth listing.
import {exponent, measured, percent, perSecond} from './words.js';

const STATE_BADNESS = {down: 6, held: 4, init: 3, armed: 3, drained: 1};
const SEVERITY_BADNESS = {error: 5, warning: 2, notice: 0.5};
const UNMEASURED = {label: 'Not measured', colour: 'idle', has: () => true};

export const COLOURINGS = {
  state: {
    label: 'State',
    heading: 'State',
    badness: link => Math.max(STATE_BADNESS[link.state] || 0, SEVERITY_BADNESS[link.severity] || 0) +
      link.errors / (1 + link.errors) / 2,
    figure: link => {
      if (link.state !== 'active') return link.state;
      return link.errors ? `errors ${perSecond(link.errors)}` : link.severity || link.state;
    },
    classes: [
      {label: 'Active', colour: 'link', has: () => true},
      {label: 'Drained', colour: 'drained', width: 2, has: link => link.state === 'drained'},
      {label: 'Needs attention', colour: 'amber', width: 2,
        has: link => ['init', 'armed', 'held'].includes(link.state) ||
          ['warning', 'error'].includes(link.severity)},
      {label: 'Down', colour: 'error', width: 2, dashed: true, has: link => link.state === 'down'},
    ],
  },
  load: {
    label: 'Load',
    heading: 'Load',
    needsCounters: true,
    badness: link => link.load,
    figure: link => measured(link.load, percent),
    classes: [
      UNMEASURED,
      {label: 'Under 25%', colour: 'good', has: link => link.load !== null},
      {label: '25%', colour: 'busy', width: 1, has: link => link.load >= 0.25},
      {label: '50%', colour: 'amber', width: 2, has: link => link.load >= 0.5},
      {label: '80%', colour: 'error', width: 3, has: link => link.load >= 0.8},
    ],
  },
  errors: {
    label: 'Errors',
    heading: 'Errors',
    needsCounters: true,
    badness: link => link.errors,
    figure: link => measured(link.errors, perSecond),
    classes: [
      UNMEASURED,
      {label: 'None', colour: 'good', has: link => link.errors !== null},
      {label: 'Some', colour: 'busy', width: 1.5, has: link => link.errors > 0},
      {label: '1/s', colour: 'amber', width: 2, has: link => link.errors >= 1},
      {label: '10/s', colour: 'error', width: 3, has: link => link.errors >= 10},
      {label: '100/s', colour: 'grave', width: 5, has: link => link.errors >= 100},
    ],
  },
  ber: {
    label: 'Bit errors',
    heading: 'Raw rate',
    needsCounters: true,
    badness: link => link.ber,
    figure: link => measured(link.ber, exponent),
    classes: [
      UNMEASURED,
      {label: 'Under 1e-7', colour: 'good', has: link => link.ber !== null},
      {label: '1e-7', colour: 'busy', width: 1, has: link => link.ber >= 1e-7},
      {label: '1e-6', colour: 'amber', width: 2, has: link => link.ber >= 1e-6},
      {label: '1e-5', colour: 'error', width: 3, has: link => link.ber >= 1e-5},
      {label: '1e-4', colour: 'grave', width: 5, has: link => link.ber >= 1e-4},
    ],
  },
};

export function colouringOf(chosen) {
  return Object.hasOwn(COLOURINGS, chosen.colour) ? COLOURINGS[chosen.colour] : COLOURINGS.state;
}

export function classOf(colouring, link) {
  return colouring.classes.findLast(each => each.has(link));
}

// The `most` worst links, worst first. Every link may have a load, so it sorts only a few at a time.
export function worstLinks(links, colouring, most) {
  const trimmed = list => list.sort((a, b) => colouring.badness(b) - colouring.badness(a)).slice(0, most);
  let [kept, least] = [[], 0];

  for (const link of links) {
    if (colouring.badness(link) <= least || kept.push(link) < 2 * most) continue;
    kept = trimmed(kept);
    least = colouring.badness(kept[most - 1]);
  }
  return trimmed(kept);
}
