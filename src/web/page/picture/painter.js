// A worker that paints all links into a bitmap, since tens of thousands take too long for the
// page's own thread. A job has layers, each with a style and five numbers for each link: its ends
// in the unit square, and its bend.
import {isInSight, strokeCurve} from './curves.js';

const canvas = new OffscreenCanvas(1, 1);
const pen = canvas.getContext('2d');

function toPixels(numbers, box, width) {
  const curves = [];

  for (let i = 0; i < numbers.length; i += 5) {
    const [ax, bx] = [box.left + numbers[i] * box.width, box.left + numbers[i + 2] * box.width];
    const [ay, by] = [box.top + numbers[i + 1] * box.height, box.top + numbers[i + 3] * box.height];

    if (isInSight(ax, width) || isInSight(bx, width)) curves.push([ax, ay, bx, by, numbers[i + 4]]);
  }
  return curves;
}

// The more links there are, the fainter each is.
function opacity(layer, own, all) {
  const crowd = Math.min(Math.max(9 / Math.sqrt(all), 0.05), 0.7);

  return layer.width ? Math.max(Math.min(12 / Math.sqrt(own), 1), crowd) : crowd * (layer.dimmed ? 0.35 : 1);
}

self.addEventListener('message', ({data: {layers, box, width, height, scale}}) => {
  const curves = layers.map(layer => toPixels(layer.numbers, box, width));
  const all = curves.reduce((sum, list) => sum + list.length, 0);

  Object.assign(canvas, {width: Math.max(width * scale, 1), height: Math.max(height * scale, 1)});
  pen.scale(scale, scale);
  layers.forEach((layer, i) => {
    pen.globalAlpha = opacity(layer, curves[i].length, all);
    pen.lineWidth = pen.globalAlpha === 1 ? layer.width : 1;
    pen.strokeStyle = layer.colour;
    pen.setLineDash(layer.dashed ? [5, 4] : []);
    for (const curve of curves[i]) strokeCurve(pen, ...curve);
  });
  const bitmap = canvas.transferToImageBitmap();

  self.postMessage({bitmap, box, width, height}, [bitmap]);
});
