// The search box: a combobox over the map's nodes and ports. What the map does not hold, such as
// port GUIDs and host lists, is asked of the daemon.
import {go, href, selectPort} from './address.js';
import {ask} from './daemon.js';
import {element, part, show} from './dom.js';
import {count} from './words.js';

const MATCHES_SHOWN = 10;

function nodesNamed(nodes, wanted) {
  const exact = node => node.name.toLowerCase() === wanted || node.label.toLowerCase() === wanted ||
    String(node.lid) === wanted;
  const partly = node => node.name.toLowerCase().includes(wanted) ||
    (wanted.length > 3 && node.guid.includes(wanted));

  return [...nodes.filter(exact), ...nodes.filter(node => partly(node) && !exact(node))];
}

async function findNodes(fabric, wanted) {
  const known = nodesNamed(fabric.nodes, wanted);

  if (known.length || !/^(0x)?[0-9a-f]{12,16}$|\[.*\]/.test(wanted)) return known;
  return (await ask('nodes', {node: wanted}).catch(() => ({nodes: []}))).nodes;
}

// A description may itself hold a colon and digits, so the whole text is tried first.
async function find(fabric, text) {
  const wanted = text.trim().toLowerCase();
  const [, name, port] = wanted.match(/^(.+):(\d{1,3})$/) || [];
  const whole = wanted && fabric ? await findNodes(fabric, wanted) : [];

  if (whole.length || !name || !fabric) return whole.map(node => ({node, port: 0}));
  return (await findNodes(fabric, name)).map(node => ({node, port: Number(port)}));
}

export class Search {
  constructor(fabricNow) {
    Object.assign(this, {fabricNow, input: part('search'), found: [], active: 0, looking: null});
    this.input.addEventListener('input', () => this.look());
    this.input.addEventListener('keydown', event => this.press(event));
    document.addEventListener('click', () => this.list([], ''));
  }

  look() {
    const text = this.input.value;

    this.looking = find(this.fabricNow(), text).then(found => {
      if (text === this.input.value) this.list(found, text);
    });
  }

  list(found, text) {
    const more = found.length - MATCHES_SHOWN;

    this.found = found.slice(0, MATCHES_SHOWN);
    this.note = more > 0 ? `and ${count(more)} more` : text.trim() && !found.length && 'No node fits.';
    this.activate(0);
  }

  activate(index) {
    const option = ({node, port}, i) => element('a', {
      id: `match-${i}`, role: 'option', 'aria-selected': String(i === index), tabindex: '-1',
      href: href(selectPort({guid: node.guid, port})),
    }, port ? `${node.name}:${port}` : node.name, element('span', 'faint', ` ${port ? 'port' : node.kind}`));

    this.active = index;
    show(part('matches'), [...this.found.map(option), this.note && element('p', 'faint', this.note)]);
    this.input.setAttribute('aria-expanded', this.found.length > 0);
    this.input.setAttribute('aria-activedescendant', this.found.length ? `match-${index}` : '');
  }

  async press(event) {
    const step = {ArrowDown: 1, ArrowUp: -1}[event.key];

    if (step) {
      event.preventDefault();
      if (this.found.length) this.activate((this.active + step + this.found.length) % this.found.length);
      else this.look();
    } else if (event.key === 'Enter') {
      if (!this.found.length) this.look();
      await this.looking;
      const match = this.found[this.active];

      if (!match) return;
      go(selectPort({guid: match.node.guid, port: match.port}));
      this.list([], '');
    } else if (event.key === 'Tab' || event.key === 'Escape') {
      // An Escape that closes the list must not close the selection too.
      if (this.found.length || this.note) event.stopPropagation();
      this.list([], '');
    }
  }
}
