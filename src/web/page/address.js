// The part of the address after '#' holds all that the reader has chosen. Links and controls only
// change the address, and the page follows it, so Back, reloading and sharing need no other code.

// What the upper panel is about. One of them replaces the others.
const SUBJECTS = ['node', 'port', 'machine', 'tenant', 'job'];

export function address() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

// The present address with some changes, of which empty ones remove a key. The zoom, `at`, is kept
// only if it is given, so that following a link brings its subject into sight.
export function href(changes) {
  const entries = Object.entries({...address(), at: null, ...changes}).filter(([, value]) => value);

  return `#${new URLSearchParams(entries)}`;
}

export function go(changes) {
  location.hash = href(changes);
}

// Changes the address without adding a step for Back.
export function amend(changes) {
  history.replaceState(null, '', href(changes));
}

// The changes that select something, or nothing.
export function select(subject = {}) {
  return {...Object.fromEntries(SUBJECTS.map(key => [key, null])), ...subject};
}

// The same for a port as the daemon describes it. Port 0 stands for its whole switch.
export function selectPort({guid, port}) {
  return select({node: guid, port});
}

// A text that changes when the subject does, and is empty if there is none.
export function subjectOf(chosen) {
  return SUBJECTS.filter(key => chosen[key]).map(key => `${key}=${chosen[key]}`).join(' ');
}
