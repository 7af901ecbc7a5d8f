// chgate beside the floor and Toolbox.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { scratchFolder } from '../../../tests/e2e/support/engine.mjs';
import { cpuMs, figure, inTurn, median, peakMiB, percentile, printTable, timed } from './measure.mjs';
import { chgate, floor, overHttp, overStdio, toolbox } from './routes.mjs';
import { Lines } from './wire.mjs';

// They read no table: the less the server has to do, the more a gateway's share shows.
// `last` is a value of the last row that the statement's text does not hold.
const oneRow = {
  name: 'one row',
  calls: 6000,
  sql: (n) => `SELECT ${n} AS id, 'item-${n}' || '-end' AS name`,
  last: (n) => `item-${n}-end`,
};
const manyRows = {
  name: '1,000 rows',
  calls: 1800,
  sql: (n) =>
    `SELECT number + ${n} AS id, concat('item-', toString(id)) AS name, id / 8 AS price, ` +
    `toDateTime(1700000000 + id, 'UTC') AS created, toUInt8(id % 7) AS kind FROM numbers(1000)`,
  last: (n) => `item-${n + 999}`,
};

let literal = 1_000_000;

/** The milliseconds of one call, whose answer is checked after the clock stops. */
async function timeCall(client, workload) {
  const n = ++literal;
  const sql = workload.sql(n);
  const { ms, value } = await timed(() => client.query(sql));
  const reply = value.length === 1 ? value[0] : Buffer.concat(value);
  if (!reply.includes(workload.last(n))) throw new Error(`a wrong answer to ${sql}: ${reply.subarray(0, 2000)}`);
  return ms;
}

const ratio = (part, whole) => `${(part / whole).toFixed(2)}x`;
const versus = (name, theirs, ours) => [name, '', theirs, ours, ratio(ours, theirs)];

async function interleave(routes, workload, rounds) {
  const times = new Map(routes.map((route) => [route, []]));
  for (let round = 0; round < rounds; ++round) {
    for (const route of inTurn(routes, round)) times.get(route).push(await timeCall(route, workload));
  }
  return [...times.values()];
}

async function compareOnStdio(engine, title, variables) {
  const gateways = [await overStdio(toolbox(engine)), await overStdio(chgate(engine, variables))];
  const routes = [floor(engine), ...gateways];
  const warmUp = 300;
  const rows = [];
  for (const workload of [oneRow, manyRows]) {
    await interleave(routes, workload, warmUp);
    const before = gateways.map(({ pid }) => cpuMs(pid));
    const [bare, theirs, ours] = (await interleave(routes, workload, workload.calls)).map(median);
    const cpu = gateways.map(({ pid }, i) => ((cpuMs(pid) - before[i]) * 1000) / workload.calls);
    const overFloor = (ms) => `${figure(ms)} (${ratio(ms, bare)})`;
    rows.push([`Median call, ${workload.name}, ms`, bare, overFloor(theirs), overFloor(ours), ratio(ours, theirs)]);
    rows.push(versus(`CPU a call, ${workload.name}, µs`, ...cpu));
  }
  rows.push(versus('Peak memory, MiB', ...gateways.map(({ pid }) => peakMiB(pid))));
  const trail = readFileSync(variables?.CHGATE_AUDIT_FILE ?? gateways[1].logPath, 'latin1');
  assert.equal(trail.split('"decision":"ALLOW"').length - 1, oneRow.calls + manyRows.calls + 2 * warmUp, 'calls in the audit trail');
  for (const route of routes) await route.stop();
  printTable([title, 'Floor', 'Toolbox', 'chgate', 'chgate / Toolbox'], rows);
}

export const stdio = (engine) => compareOnStdio(engine, 'Over stdio');

export const file = (engine) =>
  compareOnStdio(engine, 'With an audit file too', { CHGATE_AUDIT_FILE: join(scratchFolder(), 'audit.jsonl') });

/** What starting any program and hearing from it costs the load generator. */
async function startCat() {
  const child = spawn('cat');
  const listing = await new Lines(child).exchange('inputSchema');
  return { listing, stop: () => Promise.all([once(child, 'close'), child.stdin.end()]) };
}

export async function start(engine) {
  const starters = [startCat, () => overStdio(toolbox(engine)), () => overStdio(chgate(engine))];
  const times = new Map(starters.map((starter) => [starter, []]));
  for (let round = 0; round < 60; ++round) {
    for (const starter of inTurn(starters, round)) {
      const { ms, value } = await timed(starter);
      assert.match(Buffer.concat(value.listing).toString(), /inputSchema/);
      await value.stop();
      times.get(starter).push(ms);
    }
  }
  const [bare, theirs, ours] = [...times.values()].map(median);
  printTable(
    ['Start', 'Floor (`cat`)', 'Toolbox', 'chgate', 'chgate / Toolbox'],
    [['To the `tools/list` reply, median, ms', bare, theirs, ours, ratio(ours, theirs)]],
  );
}

/** Each client calls again as soon as it is answered. Resolves to the time of every call. */
async function saturate(clients, ms) {
  const times = [];
  const end = performance.now() + ms;
  await Promise.all(
    clients.map(async (client) => {
      while (performance.now() < end) times.push(await timeCall(client, oneRow));
    }),
  );
  return times;
}

export async function http(engine) {
  const routes = [floor(engine), await overHttp(toolbox(engine)), await overHttp(chgate(engine))];
  const rows = [];
  for (const count of [1, 16, 64]) {
    const runs = routes.map((route) => ({ clients: Array.from({ length: count }, route.open), times: [], ms: 0 }));
    for (const run of runs) await saturate(run.clients, 500);
    for (let round = 0; round < 6; ++round) {
      for (const run of inTurn(runs, round)) {
        const { ms, value } = await timed(() => saturate(run.clients, 800));
        run.times.push(...value);
        run.ms += ms;
      }
    }
    for (const client of runs.flatMap((run) => run.clients)) client.stop();
    rows.push([
      String(count),
      ...runs.map(({ times, ms }) => (times.length * 1000) / ms),
      ...runs.map(({ times }) => percentile(times, 0.99)),
    ]);
  }
  for (const route of routes) await route.stop();
  printTable(['HTTP clients', 'Calls a second: floor', 'Toolbox', 'chgate', 'p99 ms: floor', 'Toolbox', 'chgate'], rows);
}
