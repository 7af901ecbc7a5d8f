// Clocks, process counters and tables.
import { readFileSync } from 'node:fs';

/** Resolves to what `action` gave, and the milliseconds that it took. */
export async function timed(action) {
  const start = performance.now();
  const value = await action();
  return { ms: performance.now() - start, value };
}

export function percentile(values, share) {
  return Float64Array.from(values).sort()[Math.floor((values.length - 1) * share)];
}
export const median = (values) => percentile(values, 0.5);

/** User and system time of all threads, ended ones too, in steps of 10 ms. */
export function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

export function peakMiB(pid) {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

/** The routes in another order each round, so that none always follows the same one. */
export function inTurn(routes, round) {
  const start = round % routes.length;
  const order = [...routes.slice(start), ...routes.slice(0, start)];
  return Math.floor(round / routes.length) % 2 ? order.reverse() : order;
}

/** Three significant digits, or a whole number. */
export const figure = (value) => (value >= 100 ? Math.round(value).toLocaleString('en') : value.toPrecision(3));

export function printTable(header, rows) {
  const line = (cells) => `| ${cells.map((cell) => (typeof cell === 'number' ? figure(cell) : cell)).join(' | ')} |`;
  console.log([line(header), `|${'-|'.repeat(header.length)}`, ...rows.map(line), ''].join('\n'));
}
