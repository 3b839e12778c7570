// Draws the fabric on a canvas, and finds what lies at a point. The links come from the backdrop.
// Over them go the nodes, what is under the pointer, and the figures of the worst links.
import {classOf, worstLinks} from '../colourings.js';
import {Backdrop} from './backdrop.js';
import {distanceToLink, isInSight, pointOn, strokeCurve} from './curves.js';
import {drawLevels, drawTag, fitted} from './labels.js';
import {Viewport} from './viewport.js';

const FONT = '11px system-ui, sans-serif';
const COLOURS = ['page', 'text', 'faint', 'switch', 'host', 'link', 'accent', 'idle', 'good', 'busy', 'amber',
  'error', 'grave', 'drained'];
const NODE_REACH = 9;
const LINK_REACH = 6;
const LINKS_TAGGED = 5;
const NODES_TAGGED = 16;

const isDrawn = link => !link.a.hidden && !link.b.hidden;

export class Picture {
  constructor(canvas, onMove) {
    Object.assign(this, {canvas, pen: canvas.getContext('2d'), scene: null, hovered: null, pending: false});
    this.backdrop = new Backdrop(() => this.redraw());
    this.viewport = new Viewport(canvas, () => {
      this.redraw();
      onMove();
    });
    new ResizeObserver(() => this.redraw()).observe(canvas);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => {
      if (this.scene) this.show(this.scene);
    });
  }

  // A scene is a fabric, a colouring, and the nodes and links that are lit.
  show(scene) {
    const {fabric, colouring, nodes, links} = scene;
    const style = getComputedStyle(this.canvas);
    const drawn = fabric.links.filter(isDrawn);

    this.scene = scene;
    this.colours = Object.fromEntries(COLOURS.map(name => [name, style.getPropertyValue(`--${name}`)]));
    this.litNodes = new Set(nodes);
    this.litLinks = new Set(links);
    this.worst = worstLinks(drawn, colouring, LINKS_TAGGED).filter(link => classOf(colouring, link).width);
    this.viewport.ring = fabric.ring;
    this.backdrop.setLayers(this.layers(drawn));
    this.redraw();
  }

  // Lit links lie over the quiet classes and under the others, so that no fault is ever covered.
  layers(links) {
    const {colouring} = this.scene;
    const dimmed = this.litNodes.size > 0;
    const byClass = new Map(colouring.classes.map(each => [each, []]));
    const layer = ([each, members]) => ({...each, links: members, colour: this.colours[each.colour], dimmed});

    for (const link of links) byClass.get(classOf(colouring, link)).push(link);
    const lit = links.filter(link => this.litLinks.has(link));
    const [sound, faulty] = [false, true].map(loud => (
      lit.filter(link => Boolean(classOf(colouring, link).width) === loud)));

    return [
      ...[...byClass].filter(([each]) => !each.width).map(layer),
      {links: sound, colour: this.colours.accent, width: lit.length > 12 ? 1.3 : 3},
      {links: lit.length === 1 ? faulty : [], colour: this.colours.accent, width: 7},
      ...[...byClass].filter(([each]) => each.width).map(layer),
    ];
  }

  hover(link) {
    if (link === this.hovered) return;
    this.hovered = link;
    this.redraw();
  }

  // Comes as close to some nodes as gives the first one's switch room for its whole name.
  reveal(nodes) {
    const shown = nodes.map(node => node.hidden ? node.home : node);

    this.pen.font = FONT;
    this.viewport.frame(shown, (this.pen.measureText((shown[0].home || shown[0]).label).width + 16) / 0.8);
  }

  nodeAt({x, y}) {
    let [best, least] = [null, NODE_REACH];

    for (const node of this.scene ? this.scene.fabric.nodes : []) {
      if (node.hidden || Math.abs(node.py - y) > least) continue;
      const distance = Math.hypot(Math.max(Math.abs(node.px - x) - node.width / 2, 0), node.py - y);

      if (distance < least) [best, least] = [node, distance];
    }
    return best;
  }

  isPainted(link) {
    return isDrawn(link) && [link.a, link.b].some(({px}) => isInSight(px, this.canvas.clientWidth));
  }

  // In a thicket of links, one that stands out wins over a nearer one that does not.
  linkAt({x, y}) {
    let [best, least] = [null, Infinity];

    for (const link of this.scene ? this.scene.fabric.links : []) {
      let distance = distanceToLink(link, x, y, LINK_REACH);

      if (distance > LINK_REACH || !this.isPainted(link)) continue;
      if (classOf(this.scene.colouring, link).width || this.litLinks.has(link)) distance -= LINK_REACH / 2;
      if (distance < least) [best, least] = [link, distance];
    }
    return best;
  }

  redraw() {
    if (this.pending) return;
    this.pending = true;
    requestAnimationFrame(() => {
      this.pending = false;
      if (this.scene) this.draw();
    });
  }

  draw() {
    const {canvas, pen, scene: {fabric}} = this;
    const {clientWidth: width, clientHeight: height} = canvas;
    const box = this.viewport.box();

    Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, {font: FONT, textBaseline: 'middle'});
    for (const node of fabric.nodes) {
      const widest = node.level ? Math.max(72, 8 * node.label.length) : 8;

      node.px = box.left + node.x * box.width;
      node.py = box.top + node.y * box.height;
      node.width = Math.max(1, Math.min(0.8 * node.room * box.width, widest));
    }
    this.backdrop.draw(pen, box, width, height);
    if (this.hovered) {
      const {a, b, bend} = this.hovered;

      Object.assign(pen, {strokeStyle: this.colours.text, lineWidth: 2});
      strokeCurve(pen, a.px, a.py, b.px, b.py, bend);
    }
    const nodes = fabric.nodes.filter(node => !node.hidden && isInSight(node.px, width));

    this.drawNodes(nodes, box);
    this.drawTags(nodes);
    drawLevels(pen, this.colours, fabric, box);
    canvas.setAttribute('aria-busy', this.backdrop.busy);
  }

  drawNodes(nodes, box) {
    const marked = node => this.litNodes.has(node) || !node.present;
    const gone = nodes.filter(node => !node.present);
    const layers = [
      ['host', nodes.filter(node => !marked(node) && !node.level), 0],
      ['switch', nodes.filter(node => !marked(node) && node.level), 0],
      ['accent', nodes.filter(node => marked(node) && node.present), this.litNodes.size > 100 ? 2 : 7],
      ['error', gone, gone.length > 100 ? 2 : 7],
    ];

    for (const [colour, members, narrowest] of layers) {
      let last = {px: NaN};

      this.pen.fillStyle = this.colours[colour];
      for (const node of members) {
        // Zoomed out, many nodes share a pixel.
        if (Math.abs(node.px - last.px) < 0.7 && Math.abs(node.py - last.py) < 0.7) continue;
        this.drawBox(node, Math.max(node.width, narrowest));
        last = node;
      }
    }
    for (const node of nodes) this.drawName(node, box);
  }

  drawBox(node, width) {
    const {pen} = this;
    const height = node.level ? 14 : 8;
    const corner = [node.px - width / 2, node.py - height / 2];

    if (width <= 4) {
      pen.fillRect(...corner, width, height);
      return;
    }
    pen.beginPath();
    pen.roundRect(...corner, width, height, 3);
    pen.fill();
  }

  // A switch's name goes in its box, and a host's below it.
  drawName(node, box) {
    const {pen} = this;
    const room = node.level ? node.width - 3 : node.room * box.width - 6;

    node.written = room > 14 ? fitted(pen, node.label, room) : '';
    if (!node.written) return;
    Object.assign(pen, {fillStyle: this.colours[node.level ? 'page' : 'faint'], textAlign: 'center'});
    pen.fillText(node.written, node.px, node.py + (node.level ? 0.5 : 15));
  }

  drawTags(nodes) {
    const {pen, colours, scene: {colouring}} = this;
    const named = this.litNodes.size > NODES_TAGGED ? [] : nodes.filter(node => this.litNodes.has(node));
    const taken = [];

    for (const node of named.filter(each => each.written !== each.label)) {
      const heights = node.level ? [-20, 20] : [17, -17, -37];

      drawTag(pen, colours, node.label, heights.map(down => ({x: node.px, y: node.py + down})), taken);
    }
    for (const link of this.worst.filter(each => this.isPainted(each))) {
      const points = [0.5, 0.3, 0.7, 0.15, 0.85].map(t => pointOn(link, t));

      drawTag(pen, colours, colouring.figure(link), points, taken);
    }
  }
}
