// Writes on the picture: names in their boxes, tags beside what is marked, and the levels.
import {count} from '../words.js';
import {MARGIN} from './viewport.js';

const TAG_HEIGHT = 18;

// Names of one row differ at their ends, so a name that is too long loses its start.
export function fitted(pen, text, room) {
  if (pen.measureText(text).width <= room) return text;
  let kept = Math.min(text.length, Math.floor(room / 4));

  while (kept > 0 && pen.measureText(`…${text.slice(-kept)}`).width > room) kept--;
  return kept > 1 ? `…${text.slice(-kept)}` : '';
}

// Puts a tag at the first of some points where it covers none of the boxes in `taken`, and adds its
// own. If there is no such point, it is left out.
export function drawTag(pen, colours, text, points, taken) {
  const width = pen.measureText(text).width + 10;
  const right = pen.canvas.clientWidth;
  const isFree = box => taken.every(other => Math.abs(other.y - box.y) > TAG_HEIGHT ||
    other.x > box.x + box.width || box.x > other.x + other.width);
  const box = points.filter(({x}) => x > MARGIN.left - 8 && x < right)
    .map(({x, y}) => ({x: Math.min(Math.max(x - width / 2, MARGIN.left), right - width), y, width}))
    .find(isFree);

  if (!box) return;
  taken.push(box);
  pen.fillStyle = colours.text;
  pen.beginPath();
  pen.roundRect(box.x, box.y - TAG_HEIGHT / 2, width, TAG_HEIGHT, 4);
  pen.fill();
  Object.assign(pen, {fillStyle: colours.page, textAlign: 'left'});
  pen.fillText(text, box.x + 5, box.y);
}

function levelName(level, top) {
  if (level < 2) return level ? 'Leaves' : 'Hosts';
  if (level > top) return 'Others';
  if (level === 2) return 'Spines';
  return level === top ? 'Cores' : `Level ${level}`;
}

export function drawLevels(pen, colours, {rows, top}, box) {
  if (!rows.length) return;
  Object.assign(pen, {fillStyle: colours.page, textAlign: 'left'});
  pen.fillRect(0, 0, MARGIN.left - 8, pen.canvas.clientHeight);
  for (const row of rows) {
    const y = box.top + row.y * box.height;

    pen.fillStyle = colours.text;
    pen.fillText(levelName(row.level, top), 16, y - 6);
    pen.fillStyle = colours.faint;
    pen.fillText(count(row.count), 16, y + 8);
  }
}
