// A plot of rates over time. Each period is a level step, and time that was not measured is a gap.
import {element, shape} from '../dom.js';
import {moment} from '../words.js';

const [WIDTH, HEIGHT] = [380, 104];
const AREA = {left: 66, right: WIDTH - 2, top: 8, bottom: HEIGHT - 20};
const GRID = [AREA.top, AREA.bottom].map(y => `M${AREA.left} ${y}H${WIDTH}`).join('');

// Periods that are this close count as adjacent.
const SEAM_MS = 1000;

// The values at the bottom and the top, and the share of the height that a value has.
function scaleOf(values, logarithmic) {
  const most = values.reduce((a, b) => Math.max(a, b), 0);

  if (!logarithmic || !most) return {low: 0, high: most || 1, share: value => value / (most || 1)};
  const least = values.reduce((a, b) => b > 0 ? Math.min(a, b) : a, most);
  const [bottom, top] = [Math.ceil(Math.log10(least)) - 1, Math.floor(Math.log10(most)) + 1];

  return {
    low: 10 ** bottom,
    high: 10 ** top,
    share: value => Math.max(Math.log10(value) - bottom, 0) / (top - bottom),
  };
}

function trace(steps, x, y) {
  return steps.map(({from, to, value}, i) => {
    const joined = i > 0 && from - steps[i - 1].to <= SEAM_MS;

    return `${joined ? 'V' : `M${x(from)} `}${y(value)}H${x(to)}`;
  }).join('');
}

function label(x, y, anchor, text) {
  return shape('text', {x, y, 'text-anchor': anchor}, text);
}

// `measure` has a `title`, the `key` of its value in a period, a `format`, and may be `logarithmic`.
// Each of `series` has a `name` and `periods`. Null if nothing was measured.
export function plot(measure, series) {
  const lines = series.map(({periods}) => periods
    .map(period => ({from: Date.parse(period.from), to: Date.parse(period.to), value: period[measure.key]}))
    .filter(step => step.value !== null));
  const steps = lines.flat();

  if (!steps.length) return null;
  const start = Math.min(...steps.map(step => step.from));
  const end = Math.max(...steps.map(step => step.to), start + 1);
  const scale = scaleOf(steps.map(step => step.value), measure.logarithmic);
  const x = time => (AREA.left + (AREA.right - AREA.left) * (time - start) / (end - start)).toFixed(1);
  const y = value => (AREA.bottom - (AREA.bottom - AREA.top) * scale.share(value)).toFixed(1);
  const peak = line => measure.format(Math.max(...line.map(step => step.value)));

  return element('figure', {'data-key': measure.key},
    element('figcaption', 'small', element('b', '', measure.title), ...lines.map((line, i) => (
      line.length > 0 && element('span', `series-${i}`, `${series[i].name} up to ${peak(line)}`)))),
    shape('svg', {viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: 'img', 'aria-label': `${measure.title} over time`},
      shape('path', {class: 'grid', d: GRID}),
      label(AREA.left - 6, AREA.top + 4, 'end', measure.format(scale.high)),
      label(AREA.left - 6, AREA.bottom + 2, 'end', measure.format(scale.low)),
      label(AREA.left, HEIGHT - 4, 'start', moment(start)),
      label(AREA.right, HEIGHT - 4, 'end', moment(end)),
      ...lines.map((line, i) => shape('path', {class: `series-${i}`, d: trace(line, x, y)}))));
}
