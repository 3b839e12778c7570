// A part of the page that a view fills. A view is an async function of the page's state, which gives
// `children`, and perhaps the `nodes` and `links` to light up in the picture. What is shown stays
// until its successor is whole.
import {element, show} from './dom.js';
import {sentence} from './words.js';

// Tenants and the history change without a new map, so a view is also renewed by the clock. One that
// the daemon is slow to answer is renewed less often.
const RENEW_MS = 10000;
const RENEW_FACTOR = 20;

const PATIENCE_MS = 500;

export class Panel {
  // `onShown` is told whether the topic is new.
  constructor(container, onShown = () => {}) {
    Object.assign(this, {container, onShown, wanted: null, building: null, renewAt: 0});
    this.shown = {topic: null, version: null, nodes: [], links: []};
  }

  // A new topic overtakes the last at once. A new version waits for it, and changes it in place.
  fill(topic, version, view, state) {
    const isShown = topic === this.shown.topic && version === this.shown.version;

    this.wanted = {topic, version, view, state};
    if (this.building && this.building.topic === topic) return;
    if (this.building || !isShown || Date.now() > this.renewAt) this.build(this.wanted);
  }

  async build(order) {
    const {topic, version, view, state} = order;
    const began = Date.now();
    const waiting = setTimeout(() => {
      if (this.building !== order || topic === this.shown.topic) return;
      this.put({topic, children: [element('p', 'faint', 'Asking the daemon…')]});
    }, PATIENCE_MS);

    this.building = order;
    const built = await view(state).catch(error => (
      {children: [element('p', 'error', sentence(error.message))]}));

    clearTimeout(waiting);
    if (this.building !== order) return;
    this.building = null;
    this.renewAt = Date.now() + Math.max(RENEW_MS, RENEW_FACTOR * (Date.now() - began));
    this.put({...built, topic, version});
    if (this.wanted.version !== version) this.build(this.wanted);
  }

  put({topic, version = null, children = [], nodes = [], links = []}) {
    const isNew = topic !== this.shown.topic || this.shown.version === null;

    this.shown = {topic, version, nodes, links};
    show(this.container, [element('div', {class: 'stack', 'data-key': topic}, ...children)]);
    this.onShown(isNew);
  }
}
