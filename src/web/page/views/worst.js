// The worst links, by the measure that colours the picture.
import {selectPort} from '../address.js';
import {colouringOf, worstLinks} from '../colourings.js';
import {anchor, cell, element, paged, row, table} from '../dom.js';
import {endsOf} from '../fabric.js';
import {count, portName, sentence} from '../words.js';
import {counterDoubt} from './header.js';

const RANKED = 500;

function linkAnchor([from, to]) {
  const name = port => element('span', '', portName(port));

  return anchor(selectPort(from), name(from), ' – ', name(to));
}

export async function worstView({status, fabric, chosen}) {
  const colouring = colouringOf(chosen);
  const ranked = worstLinks(fabric.links, colouring, RANKED);
  const {shown, pager} = paged(ranked, chosen);
  const doubt = counterDoubt(status);
  const unmeasured = fabric.links.filter(link => colouring.badness(link) === null).length;

  return {children: [
    element('p', 'faint small', `By ${colouring.label.toLowerCase()}, as chosen above the picture.`,
      unmeasured > 0 && ` Not measured: ${count(unmeasured)} of ${count(fabric.links.length)} links.`),
    doubt && element('p', 'warning', sentence(doubt)),
    pager,
    !ranked.length && element('p', 'faint', 'No link stands out.'),
    ranked.length > 0 && table('Worst links', ['#', 'Link', colouring.heading], shown.map(link => row(
      `${link.a.guid}:${link.aPort}`,
      cell('faint', ranked.indexOf(link) + 1),
      cell('wraps', linkAnchor(endsOf(link))),
      cell('', colouring.figure(link))))),
  ]};
}
