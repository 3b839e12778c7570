// Makes elements, and brings the page up to date with them. Text from the fabric only ever becomes
// text nodes and attribute values.
import {href} from './address.js';

const PAGE_ROWS = 50;

export const part = id => document.getElementById(id);

// Children that are null or false are left out, so that a part can be conditional.
const present = children => children.filter(child => child || child === 0);

function fill(made, attributes, children) {
  const named = typeof attributes === 'string' ? {class: attributes} : attributes || {};

  for (const [name, value] of Object.entries(named)) {
    if (value || value === 0) made.setAttribute(name, value);
  }
  made.append(...present(children));
  return made;
}

// `attributes` is an object, or just the class. A 'data-key' tells a row from its siblings.
export function element(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export function anchor(changes, ...children) {
  return element('a', {href: href(changes)}, ...children);
}

// One of a row of choices.
export function choice(changes, isCurrent, ...children) {
  return element('a', {href: href(changes), 'aria-current': isCurrent && 'true'}, ...children);
}

export function cell(style, ...children) {
  return element('td', style, ...children);
}

export function row(key, ...cells) {
  return element('tr', {'data-key': key}, ...cells);
}

export function table(name, headings, rows) {
  const attributes = {class: 'scroll', 'data-key': name, role: 'group', 'aria-label': name, tabindex: 0};

  return element('div', attributes, element('table', '',
    element('thead', '', element('tr', '', ...present(headings).map(text => element('th', '', text)))),
    element('tbody', '', ...rows)));
}

// The items on the page that the address names, and the links to the other pages.
export function paged(items, chosen) {
  const pages = Math.ceil(items.length / PAGE_ROWS);
  const page = Math.min(Math.max(parseInt(chosen.page, 10) || 1, 1), pages);
  const turn = (text, to) => to >= 1 && to <= pages &&
    element('a', {href: href({page: to}), 'data-key': text}, text);

  return {
    shown: items.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS),
    pager: pages > 1 && element('p', {class: 'choices', 'data-key': 'pager'},
      turn('Previous', page - 1), element('span', 'faint', `Page ${page} of ${pages}`),
      turn('Next', page + 1)),
  };
}

const identity = node => `${node.nodeName} ${node.dataset ? node.dataset.key : ''}`;

function patch(old, fresh) {
  if (!old.attributes) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  show(old, [...fresh.childNodes]);
}

// Makes the children of `parent` like the given ones. It changes the nodes that are there instead
// of replacing them, which keeps the focus, scroll positions and selected text.
export function show(parent, children) {
  const spare = new Map();

  for (const node of parent.childNodes) {
    if (!spare.has(identity(node))) spare.set(identity(node), []);
    spare.get(identity(node)).push(node);
  }
  const wanted = present(children).map(fresh => {
    const old = (spare.get(identity(fresh)) || []).shift();

    if (old) patch(old, fresh);
    return old || fresh;
  });

  for (const node of [...spare.values()].flat()) node.remove();
  // Moving a node takes the focus from it, so the others move round the one that has it.
  let next = null;
  for (const node of wanted.reverse()) {
    const inPlace = node.parentNode === parent && node.nextSibling === next;

    if (!inPlace && !node.contains(document.activeElement)) parent.insertBefore(node, next);
    next = node;
  }
}
