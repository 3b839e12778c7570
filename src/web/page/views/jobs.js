// Running jobs, in a list and one at a time.
import {select} from '../address.js';
import {ask} from '../daemon.js';
import {anchor, cell, element, paged, row, table} from '../dom.js';
import {count, measured, moment, percent} from '../words.js';
import {diagnosis} from './diagnosis.js';

const SPEED = 'Speed is the share of a link that the slowest flow gets. It is computed from the routes.';

function jobRow(job) {
  return row(job.name,
    cell('', anchor(select({job: job.name}), job.name)),
    cell(job.absent_adapters > 0 && 'warning', count(job.adapters),
      job.absent_adapters > 0 && ` (${count(job.absent_adapters)} absent)`),
    cell('', measured(job.speed, percent)),
    cell('', `${count(job.shared_links)} of ${count(job.links)}`));
}

export async function jobsView({chosen}) {
  const {jobs, not_fitted: obstacle} = await ask('jobs');
  const {shown, pager} = paged(jobs, chosen);

  if (!jobs.length) return {children: [element('p', 'faint', 'Weft has been told of no job.')]};
  return {children: [
    obstacle && element('p', 'warning', `Routes are not fitted to jobs: ${obstacle}.`),
    pager,
    table('Jobs', ['Job', 'Adapters', 'Speed', 'Shared links'], shown.map(jobRow)),
    element('p', 'faint small', SPEED),
  ]};
}

export async function jobView(state) {
  const job = await ask('jobs', {name: state.chosen.job});
  const found = await diagnosis({hosts: job.name}, state);
  const facts = ['job', job.hosts, job.pattern, `since ${moment(job.started)}`];

  return {...found, children: [
    element('h3', '', job.name),
    element('p', 'faint small', facts.filter(Boolean).join(' · ')),
    element('p', {title: SPEED},
      `Speed ${measured(job.speed, percent)}, of at best ${measured(job.best_speed, percent)}.`),
    ...found.children,
  ]};
}
