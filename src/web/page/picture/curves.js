// The line of a link between two points in pixels, for drawing and for picking. It is straight,
// unless it has parallel cables or joins two switches of one level.

const STEPS = 12;

// The point that a quadratic curve is drawn towards, or null for a straight line.
function control(ax, ay, bx, by, bend) {
  const bow = ay === by ? Math.min(Math.abs(ax - bx) / 3, 60) : 0;
  const length = Math.hypot(bx - ax, by - ay) || 1;

  if (!bend && !bow) return null;
  return {
    x: (ax + bx) / 2 + bend * (ay - by) / length,
    y: (ay + by) / 2 + bend * (bx - ax) / length - bow,
  };
}

// One path for each link: browsers draw hairlines fast, but not a path of thousands.
export function strokeCurve(pen, ax, ay, bx, by, bend) {
  const towards = control(ax, ay, bx, by, bend);

  pen.beginPath();
  pen.moveTo(ax, ay);
  if (towards) pen.quadraticCurveTo(towards.x, towards.y, bx, by);
  else pen.lineTo(bx, by);
  pen.stroke();
}

// The point at the share t of a link's way.
export function pointOn({a, b, bend}, t) {
  const towards = control(a.px, a.py, b.px, b.py, bend) || {x: (a.px + b.px) / 2, y: (a.py + b.py) / 2};
  const mix = (from, via, to) => (1 - t) ** 2 * from + 2 * t * (1 - t) * via + t ** 2 * to;

  return {x: mix(a.px, towards.x, b.px), y: mix(a.py, towards.y, b.py)};
}

function distanceToSegment(x, y, ax, ay, bx, by) {
  const [dx, dy] = [bx - ax, by - ay];
  const t = Math.min(Math.max(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1), 0), 1);

  return Math.sqrt((ax + t * dx - x) ** 2 + (ay + t * dy - y) ** 2);
}

// Exact up to `reach`. Beyond that it is only some larger number.
export function distanceToLink(link, x, y, reach) {
  const {a, b, bend} = link;
  const straight = distanceToSegment(x, y, a.px, a.py, b.px, b.py);
  const swing = Math.abs(bend) / 2 + (a.py === b.py ? 30 : 0);
  let least = Infinity;

  if (!swing || straight > reach + swing) return straight;
  for (let step = 0; step < STEPS; step++) {
    const [from, to] = [pointOn(link, step / STEPS), pointOn(link, (step + 1) / STEPS)];

    least = Math.min(least, distanceToSegment(x, y, from.x, from.y, to.x, to.y));
  }
  return least;
}

// In sight, or nearly so. A link is drawn if one of its ends is.
export function isInSight(x, width) {
  return x > -120 && x < width + 120;
}
