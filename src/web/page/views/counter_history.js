// The counters of a link's two ends over the time that the address names.
import {ask} from '../daemon.js';
import {choice, element} from '../dom.js';
import {exponent, gigabits, perSecond, portName, sentence} from '../words.js';
import {plot} from './plot.js';

const SPANS = ['1h', '12h', '3d', '30d'];

const MEASURES = [
  {title: 'Errors', key: 'errors_per_s', format: perSecond},
  {title: 'Raw bit error rate', key: 'raw_ber', format: exponent, logarithmic: true},
  {title: 'Sent', key: 'transmit_bytes_per_s', format: gigabits},
  {title: 'Wait ticks', key: 'wait_ticks_per_s', format: perSecond},
];

function withErrorRate(period) {
  const errors = Object.values(period.totals).reduce((sum, number) => sum + number, 0);

  return {...period, errors_per_s: errors / period.measured_s};
}

async function plots(node, since, until) {
  const {history} = await ask('counters', {node, since, until});
  const series = history.map(({port, periods}) => (
    {name: portName(port), periods: periods.map(withErrorRate)}));

  return MEASURES.map(measure => plot(measure, series));
}

export async function counterHistory(node, {since = SPANS[0], until}) {
  return [
    element('p', {class: 'choices', 'data-key': 'spans'}, element('span', 'faint', 'The last'),
      ...SPANS.map(span => choice({since: span, until: null}, span === since && !until, span))),
    ...await plots(node, since, until).catch(error => [element('p', 'faint small', sentence(error.message))]),
  ];
}
