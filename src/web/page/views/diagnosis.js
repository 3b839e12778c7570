// What `diagnose` says of some hosts, and the hosts and links that it looked at.
import {ask} from '../daemon.js';
import {element} from '../dom.js';
import {linkAt} from '../fabric.js';
import {count, counted, sentence} from '../words.js';
import {findingCards} from './parts.js';

function verdict({problem_total: total, unknown}) {
  if (total) return element('p', 'warning', `${counted(total, 'problem')} in the fabric may slow them.`);
  if (unknown.length) return element('p', '', 'Nothing is wrong as far as is known.');
  return element('p', 'good', 'Nothing in the fabric slows them.');
}

// `whom` has the argument `hosts` or `tenant`. A diagnosis that fails leaves the rest of a view.
export async function diagnosis(whom, {fabric, chosen}) {
  const answer = await ask('diagnose', {...whom, since: chosen.since, routes: 1}).catch(error => ({error}));

  if (answer.error) {
    return {nodes: [], links: [], children: [element('p', 'faint', sentence(answer.error.message))]};
  }
  const more = answer.problem_total - answer.problems.length;

  return {
    nodes: answer.hosts.map(guid => fabric.byGuid.get(guid)).filter(Boolean),
    links: Object.entries(answer.crossed).flatMap(([guid, ports]) => (
      ports.map(port => linkAt(fabric, {guid, port})))).filter(Boolean),
    children: [
      element('p', 'faint small',
        `${counted(answer.adapters, 'adapter')}, with routes over ${counted(answer.links, 'link')}`),
      verdict(answer),
      findingCards(answer.problems),
      more > 0 && element('p', 'faint', `and ${count(more)} more, which weft diagnose --all lists`),
      ...answer.unknown.map(text => element('p', 'faint small', `Not known: ${text}.`)),
    ],
  };
}
