// Numbers, times and names as text.

export const count = number => number.toLocaleString('en');
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
export const percent = share => `${Math.round(100 * share)}%`;
export const rounded = number => number.toLocaleString('en', {maximumSignificantDigits: 3});
export const perSecond = number => `${rounded(number)}/s`;
export const exponent = number => number ? number.toExponential(1) : '0';
export const gigabits = bytes => `${rounded(bytes * 8e-9)} Gb/s`;
export const sentence = text => `${text[0].toUpperCase()}${text.slice(1)}.`;

// A value that is null was not measured.
export const measured = (value, format) => value === null ? '–' : format(value);

export function age(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

// In the browser's zone, with the date unless it is today.
export function moment(time) {
  const date = new Date(time);
  const two = number => String(number).padStart(2, '0');
  const clock = [date.getHours(), date.getMinutes(), date.getSeconds()].map(two).join(':');

  if (date.toDateString() === new Date().toDateString()) return clock;
  return `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())} ${clock}`;
}

// A managed switch calls itself "MF0;NAME:MODEL/U1".
export const shortName = name => name.replace(/^MF0;([^:]+):.*/, '$1');

export function portName(port) {
  if (!port) return '?';
  return port.port ? `${shortName(port.node)}:${port.port}` : shortName(port.node);
}
