// The painter's latest bitmap of all links. While a newer one is painted, the old one is moved and
// stretched to fit the view, so that nothing blinks and no gesture waits.

// Stretched further than this, a bitmap is only a blur.
const STRETCH_MAX = 4;

function packLinks(links) {
  const numbers = new Float32Array(5 * links.length);
  let at = 0;

  for (const {a, b, bend} of links) {
    numbers[at++] = a.x;
    numbers[at++] = a.y;
    numbers[at++] = b.x;
    numbers[at++] = b.y;
    numbers[at++] = bend;
  }
  return numbers;
}

export class Backdrop {
  constructor(onPainted) {
    Object.assign(this, {layers: [], painted: null, ordered: '', busy: false});
    this.painter = new Worker('picture/painter.js', {type: 'module'});
    this.painter.addEventListener('message', ({data}) => {
      if (this.painted) this.painted.bitmap.close();
      Object.assign(this, {painted: data, busy: false});
      onPainted();
    });
  }

  // Each layer has `links`, a `colour`, and perhaps `width`, `dashed` and `dimmed`.
  setLayers(layers) {
    this.layers = layers.map(({links, colour, width, dashed, dimmed}) => (
      {numbers: packLinks(links), colour, width, dashed, dimmed}));
    this.ordered = '';
  }

  draw(pen, box, width, height) {
    const job = {box, width, height, scale: devicePixelRatio};

    if (!this.busy && this.ordered !== JSON.stringify(job)) {
      Object.assign(this, {busy: true, ordered: JSON.stringify(job)});
      this.painter.postMessage({...job, layers: this.layers});
    }
    if (!this.painted) return;
    const old = this.painted;
    const [across, down] = [box.width / old.box.width, box.height / old.box.height];

    if (across > STRETCH_MAX) return;
    pen.drawImage(old.bitmap, box.left - old.box.left * across, box.top - old.box.top * down,
      old.width * across, old.height * down);
  }
}
