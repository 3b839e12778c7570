// A part of the page that a view fills. A view is an async function of the page's state, which gives
// `children`, and perhaps the `nodes` and `links` to light up in the picture. What is shown stays
// until its successor is whole, and an answer that was overtaken is dropped.
import {element, show} from './dom.js';
import {sentence} from './words.js';

const NOTHING = {children: [], nodes: [], links: []};

export class Panel {
  constructor(container) {
    Object.assign(this, {container, topic: null, version: null, shown: NOTHING, filled: null});
  }

  // A new topic starts from an empty panel; a new version changes it in place.
  fill(topic, version, view, state) {
    if (topic !== this.topic || version !== this.version) {
      Object.assign(this, {topic, version});
      this.filled = this.build(topic, version, view, state);
    }
    return this.filled;
  }

  async build(topic, version, view, state) {
    const built = await view(state).catch(error => ({
      children: [element('p', 'error', sentence(error.message))],
      mayPass: !error.code || ['unreachable', 'busy'].includes(error.code),
    }));

    if (topic !== this.topic || version !== this.version) return;
    if (built.mayPass) this.version = null;
    this.shown = {...NOTHING, ...built};
    show(this.container, [element('div', {class: 'stack', 'data-key': topic}, ...this.shown.children)]);
  }
}
