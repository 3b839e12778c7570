// Which part of the unit square the canvas shows. A tree zooms sideways only, and a ring both ways.

export const MARGIN = {left: 78, right: 24, top: 34, bottom: 44};
const ZOOM_MAX = 4000;

export class Viewport {
  constructor(canvas, onMove) {
    Object.assign(this, {canvas, onMove, ring: false, zoom: 1, x: 0.5, y: 0.5});
  }

  // The unit square in pixels.
  box() {
    let width = Math.max(this.canvas.clientWidth - MARGIN.left - MARGIN.right, 1);
    let height = Math.max(this.canvas.clientHeight - MARGIN.top - MARGIN.bottom, 1);
    const middle = {x: MARGIN.left + width / 2, y: MARGIN.top + height / 2};

    if (this.ring) width = height = Math.min(width, height);
    width *= this.zoom;
    if (this.ring) height *= this.zoom;
    const top = middle.y - height * (this.ring ? this.y : 0.5);

    return {left: middle.x - width * this.x, top, width, height};
  }

  moveTo(zoom, x, y) {
    const within = value => Math.min(Math.max(value, 0.5 / this.zoom), 1 - 0.5 / this.zoom);

    this.zoom = Math.min(Math.max(zoom, 1), ZOOM_MAX);
    Object.assign(this, {x: within(x), y: this.ring ? within(y) : 0.5});
    this.onMove();
  }

  fit() {
    this.moveTo(1, 0.5, 0.5);
  }

  panBy(right, down) {
    const {width, height} = this.box();

    this.moveTo(this.zoom, this.x - right / width, this.y - down / height);
  }

  // A point that is given, in pixels, stays where it is.
  zoomBy(factor, point) {
    const box = this.box();
    const zoom = Math.min(Math.max(this.zoom * factor, 1), ZOOM_MAX);
    const fixed = point ? {x: (point.x - box.left) / box.width, y: (point.y - box.top) / box.height} : this;
    const towards = (centre, at) => at + (centre - at) * this.zoom / zoom;

    this.moveTo(zoom, towards(this.x, fixed.x), towards(this.y, fixed.y));
  }

  // Shows all these nodes, but comes no closer than gives the first one's switch so many pixels.
  frame(nodes, pixels) {
    const span = axis => nodes.reduce(([low, high], node) => (
      [Math.min(low, node[axis]), Math.max(high, node[axis])]), [1, 0]);
    const [[left, right], [top, bottom]] = [span('x'), span('y')];
    const closest = pixels * this.zoom / ((nodes[0].home || nodes[0]).room * this.box().width);
    const extent = Math.max(right - left, this.ring ? bottom - top : 0);

    this.moveTo(Math.min(closest, 0.8 / extent), (left + right) / 2, (top + bottom) / 2);
  }

  // As the address holds it.
  toString() {
    return [this.zoom, this.x, this.y].map(number => Number(number.toFixed(6))).join('_');
  }

  restore(text) {
    const numbers = text.split('_').map(Number);

    if (numbers.length === 3 && numbers.every(Number.isFinite)) this.moveTo(...numbers);
  }
}
