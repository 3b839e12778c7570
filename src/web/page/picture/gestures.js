// Lets the mouse, fingers and keys move the view. Hovering and tapping are passed on, with the
// point in pixels.

const TAP_PIXELS = 5;
const KEY_PIXELS = 80;

const KEYS = new Map([
  ['ArrowLeft', viewport => viewport.panBy(KEY_PIXELS, 0)],
  ['ArrowRight', viewport => viewport.panBy(-KEY_PIXELS, 0)],
  ['ArrowUp', viewport => viewport.panBy(0, KEY_PIXELS)],
  ['ArrowDown', viewport => viewport.panBy(0, -KEY_PIXELS)],
  ['+', viewport => viewport.zoomBy(2)],
  ['=', viewport => viewport.zoomBy(2)],
  ['-', viewport => viewport.zoomBy(0.5)],
  ['0', viewport => viewport.fit()],
]);

const pointOf = event => ({x: event.offsetX, y: event.offsetY});
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

function followPointers(canvas, viewport, onHover, onTap) {
  const held = new Map();
  let tap = null;

  canvas.addEventListener('pointerdown', event => {
    held.set(event.pointerId, pointOf(event));
    tap = held.size === 1 && event.button === 0 ? pointOf(event) : null;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener('pointermove', event => {
    const [before, now] = [held.get(event.pointerId), pointOf(event)];
    const other = [...held.values()].find(point => point !== before);

    onHover(before ? null : now);
    if (!before || (tap && distance(tap, now) < TAP_PIXELS)) return;
    tap = null;
    held.set(event.pointerId, now);
    if (other) viewport.zoomBy((distance(now, other) + 1) / (distance(before, other) + 1), other);
    else viewport.panBy(now.x - before.x, now.y - before.y);
  });
  canvas.addEventListener('pointerup', event => {
    if (held.delete(event.pointerId) && tap) onTap(tap);
  });
  canvas.addEventListener('pointercancel', event => held.delete(event.pointerId));
  canvas.addEventListener('pointerleave', () => onHover(null));
}

export function listen(canvas, viewport, onHover, onTap) {
  followPointers(canvas, viewport, onHover, onTap);
  canvas.addEventListener('wheel', event => {
    event.preventDefault();
    onHover(null);
    viewport.zoomBy(Math.exp(-event.deltaY / 400), pointOf(event));
  }, {passive: false});
  canvas.addEventListener('keydown', event => {
    if (!KEYS.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    KEYS.get(event.key)(viewport);
  });
}
