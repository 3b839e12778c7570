// Tenants and other partitions, in a list and one at a time.
import {select} from '../address.js';
import {ask} from '../daemon.js';
import {anchor, cell, element, paged, row, table} from '../dom.js';
import {count} from '../words.js';
import {diagnosis} from './diagnosis.js';

export async function tenantsView({chosen}) {
  const {shown, pager} = paged((await ask('partitions')).partitions, chosen);

  return {children: [
    pager,
    table('Tenants', ['Name', 'P_Key', 'Full members', 'Limited'], shown.map(tenant => row(tenant.pkey,
      cell('', anchor(select({tenant: tenant.pkey}), tenant.name || 'unnamed')),
      cell('', tenant.pkey),
      cell('', count(tenant.full)),
      cell('', count(tenant.limited))))),
  ]};
}

export async function tenantView(state) {
  const wanted = state.chosen.tenant;
  const {partitions} = await ask('partitions');
  const tenant = partitions.find(({pkey, name}) => pkey === wanted || name === wanted);

  if (!tenant) return {children: [element('p', 'error', `There is no tenant ${wanted}.`)]};
  const found = await diagnosis({tenant: tenant.pkey}, state);

  return {...found, children: [
    element('h3', '', tenant.name || tenant.pkey),
    element('p', 'faint small', `tenant · P_Key ${tenant.pkey} · SL ${tenant.sl} · ` +
      `${count(tenant.full)} full and ${count(tenant.limited)} limited members`),
    ...found.children,
  ]};
}
