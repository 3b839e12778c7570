// The SR-IOV guests of an adapter or a machine.
import {select} from '../address.js';
import {anchor, cell, element, row, table} from '../dom.js';
import {counted, sentence} from '../words.js';

const REASONS_SHOWN = 3;

// The top bit of a P_Key is the membership, and the rest names the tenant.
function tenantAnchor(pkey) {
  const tenant = `0x${(Number(pkey) & 0x7fff).toString(16).padStart(4, '0')}`;

  return [anchor(select({tenant}), pkey), ' '];
}

function guestRow(guest) {
  return row(`${guest.device} ${guest.port} ${guest.index}`,
    cell('', guest.guid),
    cell(guest.state === 'active' ? 'good' : 'warning', guest.state),
    cell('', guest.own_lid ? guest.lid : 'shared'),
    cell('wraps', guest.device, ...(guest.pkeys || []).flatMap(tenantAnchor)),
    cell('wraps', guest.name));
}

// Those of a machine have the `device` that they run on, and those of an adapter their `pkeys`.
export function guestTable(guests) {
  return guests.length > 0 && table('Guests',
    [counted(guests.length, 'guest'), 'State', 'LID', guests[0].pkeys ? 'P_Keys' : 'On', 'Name'],
    guests.map(guestRow));
}

// What `why` says is the matter with an adapter's guests.
export function guestReasons({guests, unread_guests: unread}) {
  return [...unread, ...guests].filter(each => each.reason).slice(0, REASONS_SHOWN).map(each => (
    element('p', 'small', `${each.guid ? `Guest ${each.guid}` : `The guests of port ${each.port}`}: ` +
      `${each.reason}. ${sentence(each.remedy)}`)));
}
