// Draws the fabric on a canvas, and lets the pointer pan, zoom and pick.

const MARGIN = {left: 78, right: 24, top: 34, bottom: 44};
const PICK_PIXELS = 14;

// While the view moves, only a sample of the quiet links is drawn.
const DRAFT_LINKS = 1000;
const DRAFT_MS = 200;

// For each colouring, its classes of links in the order of drawing. Loud ones are never faded.
export const COLOURINGS = {
  state: [
    {label: 'Active', colour: 'link', has: () => true},
    {label: 'Drained', colour: 'drained', loud: true, has: link => link.state === 'drained'},
    {label: 'Needs attention', colour: 'warning', loud: true,
      has: link => ['init', 'armed', 'held'].includes(link.state) ||
        ['warning', 'error'].includes(link.severity)},
    {label: 'Down', colour: 'error', loud: true, dashed: true, has: link => link.state === 'down'},
  ],
  load: [
    {label: 'Not measured', colour: 'idle', has: () => true},
    {label: 'Under 25%', colour: 'good', has: link => link.load !== null},
    {label: '25%', colour: 'busy', has: link => link.load >= 0.25},
    {label: '50%', colour: 'warning', has: link => link.load >= 0.5},
    {label: '80%', colour: 'error', loud: true, has: link => link.load >= 0.8},
  ],
  errors: [
    {label: 'Not measured', colour: 'idle', has: () => true},
    {label: 'None', colour: 'good', has: link => link.errors !== null},
    {label: 'Some', colour: 'warning', loud: true, has: link => link.errors > 0},
    {label: 'One a second', colour: 'error', loud: true, has: link => link.errors >= 1},
  ],
};

// Of a managed switch's "MF0;NAME:MODEL/U1", only the name fits in its box.
function shortName(node) {
  return node.name.replace(/^MF0;([^:]+):.*/, '$1');
}

function levelName(level, top) {
  if (level < 2) return level ? 'Leaves' : 'Hosts';
  if (level > top) return 'Others';
  if (level === 2) return 'Spines';
  return level === top ? 'Cores' : `Level ${level}`;
}

export class Picture {
  constructor(canvas, onHover, onPick) {
    Object.assign(this, {canvas, pen: canvas.getContext('2d'), colouring: 'state'});
    Object.assign(this, {fabric: null, selected: null, path: [], pending: false});
    this.fit();
    this.listen(onHover, onPick);
    new ResizeObserver(() => this.update({})).observe(canvas);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.update({}));
  }

  update(changes) {
    Object.assign(this, changes);
    if (this.pending) return;
    this.pending = true;
    requestAnimationFrame(() => {
      this.pending = false;
      if (this.fabric) this.draw();
    });
  }

  fit() {
    this.update({zoom: 1, centre: {x: 0.5, y: 0.5}});
  }

  // Zooms until a node's neighbours have room for their names.
  focus(node) {
    const {room} = node.home || node;
    const wanted = Math.min(this.pen.measureText(shortName(node.home || node)).width + 30, 90);
    const zoom = wanted / (room * this.box().width / this.zoom);

    this.move(zoom, node.hidden ? node.home : node);
  }

  move(zoom, centre) {
    zoom = Math.min(Math.max(zoom, 1), 4000);
    const within = value => Math.min(Math.max(value, 0.5 / zoom), 1 - 0.5 / zoom);

    clearTimeout(this.draftTimer);
    this.draftTimer = setTimeout(() => this.update({draft: false}), DRAFT_MS);
    this.update({zoom, centre: {x: within(centre.x), y: within(centre.y)}, draft: true});
  }

  // The unit square in pixels. Levels zoom sideways only.
  box() {
    let width = this.canvas.clientWidth - MARGIN.left - MARGIN.right;
    let height = this.canvas.clientHeight - MARGIN.top - MARGIN.bottom;
    const middle = {x: MARGIN.left + width / 2, y: MARGIN.top + height / 2};
    const ring = this.fabric && this.fabric.ring;

    if (ring) width = height = Math.min(width, height);
    width *= this.zoom;
    if (ring) height *= this.zoom;
    const top = middle.y - height * (ring ? this.centre.y : 0.5);
    return {left: middle.x - width * this.centre.x, top, width, height};
  }

  nodeAt(x, y) {
    let best = null;
    let least = PICK_PIXELS;

    for (const node of this.fabric ? this.fabric.nodes : []) {
      const distance = Math.hypot(Math.max(Math.abs(node.px - x) - node.width / 2, 0), node.py - y);
      if (!node.hidden && distance < least) [best, least] = [node, distance];
    }
    return best;
  }

  listen(onHover, onPick) {
    const {canvas} = this;
    let drag = null;

    canvas.addEventListener('wheel', event => {
      const box = this.box();
      const factor = Math.max(Math.exp(-event.deltaY / 400), 1 / this.zoom);
      const towards = (centre, point) => point + (centre - point) / factor;

      event.preventDefault();
      this.move(this.zoom * factor, {
        x: towards(this.centre.x, (event.offsetX - box.left) / box.width),
        y: towards(this.centre.y, (event.offsetY - box.top) / box.height),
      });
    }, {passive: false});
    canvas.addEventListener('pointerdown', event => {
      drag = {x: event.offsetX, y: event.offsetY, centre: this.centre, moved: false};
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener('pointermove', ({offsetX: x, offsetY: y}) => {
      onHover(drag ? null : this.nodeAt(x, y), x, y);
      if (!drag) return;
      const box = this.box();
      drag.moved = drag.moved || Math.hypot(x - drag.x, y - drag.y) > 4;
      this.move(this.zoom, {
        x: drag.centre.x - (x - drag.x) / box.width,
        y: drag.centre.y - (y - drag.y) / box.height,
      });
    });
    canvas.addEventListener('pointerup', event => {
      if (drag && !drag.moved) onPick(this.nodeAt(event.offsetX, event.offsetY));
      drag = null;
    });
    canvas.addEventListener('pointerleave', () => onHover(null));
  }

  draw() {
    const {canvas, pen, fabric} = this;
    const style = getComputedStyle(canvas);
    const box = this.box();

    this.colour = name => style.getPropertyValue(`--${name}`);
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = '11px system-ui, sans-serif';
    pen.textBaseline = 'middle';
    for (const node of fabric.nodes) {
      node.px = box.left + node.x * box.width;
      node.py = box.top + node.y * box.height;
      node.width = Math.max(1, Math.min(0.8 * node.room * box.width, node.level ? 72 : 8));
    }
    this.drawLinks();
    this.drawNodes();
    this.drawLevels(box);
  }

  isVisible(node) {
    return node.px > -40 && node.px < this.canvas.width / devicePixelRatio + 40;
  }

  stroke(links, colour, alpha, width, dashed) {
    const {pen} = this;

    Object.assign(pen, {strokeStyle: this.colour(colour), globalAlpha: alpha, lineWidth: width});
    pen.setLineDash(dashed ? [5, 4] : []);
    // One path for each link: browsers draw hairlines fast, but not a path of thousands.
    for (const {a, b} of links) {
      const bow = !this.fabric.ring && a.py === b.py ? Math.min(Math.abs(a.px - b.px) / 3, 60) : 0;

      pen.beginPath();
      pen.moveTo(a.px, a.py);
      if (bow) pen.quadraticCurveTo((a.px + b.px) / 2, a.py - bow, b.px, b.py);
      else pen.lineTo(b.px, b.py);
      pen.stroke();
    }
    pen.globalAlpha = 1;
    pen.setLineDash([]);
  }

  drawLinks() {
    const classes = COLOURINGS[this.colouring];
    const classOf = link => classes.findLast(each => each.has(link));
    const shown = link => !link.a.hidden && !link.b.hidden;
    const links = this.fabric.links.filter(link => shown(link) &&
      (this.isVisible(link.a) || this.isVisible(link.b)));
    const focused = this.selected || this.path.length;
    const step = this.draft ? Math.ceil(links.length / DRAFT_LINKS) : 1;
    const alpha = Math.min(Math.max(9 / Math.sqrt(links.length / step), 0.05), 0.7) * (focused ? 0.4 : 1);

    for (const each of classes) {
      const members = links.filter((link, i) => (each.loud || i % step === 0) && classOf(link) === each);
      const stands = each.loud ? Math.min(1, 12 / Math.sqrt(members.length)) : 0;

      this.stroke(members, each.colour, Math.max(alpha, stands), stands === 1 ? 2 : 1, each.dashed);
    }
    for (const link of this.selected ? this.selected.links.filter(shown) : []) {
      const each = classOf(link);
      this.stroke([link], each.colour === 'link' ? 'accent' : each.colour, 1, 1.3, each.dashed);
    }
    this.stroke(this.path.filter(shown), 'accent', 1, 3);
  }

  drawNodes() {
    const {pen} = this;
    const onPath = new Set(this.path.flatMap(link => [link.a, link.b]));
    const colours = new Map(['switch', 'host', 'error', 'accent'].map(key => [key, this.colour(key)]));
    const nodes = this.fabric.nodes.filter(node => !node.hidden && this.isVisible(node));
    const marked = node => node === this.selected || onPath.has(node) || !node.present;

    for (const node of [...nodes.filter(each => !marked(each)), ...nodes.filter(marked)]) {
      const width = Math.max(node.width, marked(node) ? 7 : 0);
      const height = node.level ? 14 : 8;
      const plain = node.level ? 'switch' : 'host';

      pen.fillStyle = colours.get(marked(node) ? (node.present ? 'accent' : 'error') : plain);
      pen.beginPath();
      pen.roundRect(node.px - width / 2, node.py - height / 2, width, height, width > 4 ? 3 : 0);
      pen.fill();
      if (node.level && width > 12 && pen.measureText(shortName(node)).width < 1.25 * (width - 3)) {
        Object.assign(pen, {fillStyle: this.colour('page'), textAlign: 'center'});
        pen.fillText(shortName(node), node.px, node.py + 0.5, width - 3);
      } else if (node === this.selected || onPath.has(node)) {
        this.tag(node);
      }
    }
  }

  tag(node) {
    const {pen} = this;
    const width = pen.measureText(node.name).width + 10;
    const x = Math.min(Math.max(node.px - width / 2, MARGIN.left), this.canvas.clientWidth - width);
    const y = node.py + (node.level ? -20 : 17);

    pen.fillStyle = this.colour('text');
    pen.beginPath();
    pen.roundRect(x, y - 9, width, 18, 4);
    pen.fill();
    Object.assign(pen, {fillStyle: this.colour('page'), textAlign: 'left'});
    pen.fillText(node.name, x + 5, y);
  }

  drawLevels(box) {
    const {pen, fabric: {rows, top}} = this;

    if (!rows.length) return;
    pen.fillStyle = this.colour('page');
    pen.fillRect(0, 0, MARGIN.left - 8, this.canvas.clientHeight);
    pen.textAlign = 'left';
    for (const row of rows) {
      const y = box.top + row.y * box.height;

      pen.fillStyle = this.colour('text');
      pen.fillText(levelName(row.level, top), 16, y - 6);
      pen.fillStyle = this.colour('faint');
      pen.fillText(row.count.toLocaleString('en'), 16, y + 8);
    }
  }
}
