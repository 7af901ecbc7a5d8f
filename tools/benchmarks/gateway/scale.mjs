// chgate alone, on large answers.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { cpuMs, median, peakMiB, printTable, timed } from './measure.mjs';
import { answerOf, chgate, overStdio } from './routes.mjs';

async function loadEvents(engine) {
  if ((await engine.sql('EXISTS bench.events')) === '1') return;
  await engine.sql(`CREATE TABLE bench.events ORDER BY id AS
    SELECT number AS id, concat('item-', toString(id)) AS name, id / 8 AS price,
           toDateTime(1700000000 + id, 'UTC') AS created, toUInt8(id % 7) AS kind FROM numbers(10000000)`);
  await engine.sql('OPTIMIZE TABLE bench.events FINAL');
}

export async function capped(engine) {
  await loadEvents(engine);
  // The server logs this user's queries.
  const gateway = await overStdio(chgate(engine, { CLICKHOUSE_USER: 'default' }));
  const rows = [];
  for (const [name, limit] of [['`LIMIT 1000`', 'LIMIT 1000'], ['All 10 million rows', '']]) {
    const times = [];
    for (let call = 0; call < 50; ++call) {
      const { ms, value } = await timed(() => gateway.query(`SELECT * FROM bench.events ${limit}`));
      const answer = answerOf(value);
      assert.deepEqual([answer.rows.length, answer.truncated ?? false], [1000, !limit]);
      times.push(ms);
    }
    await sleep(100);
    const mine = `query LIKE 'SELECT * FROM bench.events%' AND (query LIKE '%LIMIT%') = ${Boolean(limit)}`;
    const running = await engine.sql(`SELECT count() FROM system.processes WHERE ${mine}`);
    await engine.sql('SYSTEM FLUSH LOGS');
    const read = await engine.sql(`SELECT max(read_rows) FROM system.query_log WHERE ${mine}`);
    rows.push([name, median(times), Math.max(...times), peakMiB(gateway.pid), Number(read), running]);
  }
  await gateway.stop();
  const header = ['Median ms', 'Slowest ms', 'Peak MiB', 'Most rows that the server read', 'Running 100 ms later'];
  printTable(['`SELECT *`, default caps', ...header], rows);
}

/** One row of the table, from a gateway of its own, as peak memory never falls. */
async function uncappedRow(engine, name, ask, count, expected) {
  const gateway = await overStdio(chgate(engine, { CLICKHOUSE_MAX_ROWS: '0', CHGATE_MAX_BYTES: '0' }));
  answerOf(await gateway.query('SELECT 1'));
  const idle = peakMiB(gateway.pid);
  const before = cpuMs(gateway.pid);
  const calls = 9;
  const times = [];
  let bytes = 0;
  for (let call = 0; call < calls; ++call) {
    const { ms, value } = await timed(() => ask(gateway));
    if (call === 0) assert.equal(count(answerOf(value)), expected);
    bytes = value.reduce((sum, piece) => sum + piece.length, 0);
    times.push(ms);
  }
  const row = [name, bytes / 2 ** 20, median(times), (cpuMs(gateway.pid) - before) / calls, peakMiB(gateway.pid) - idle];
  await gateway.stop();
  return row;
}

async function loadTables(engine, count) {
  await engine.sql(`CREATE DATABASE tables_${count} ENGINE = Memory`);
  const columns = 'id UInt64, name String, price Float64, created DateTime, kind UInt8';
  for (let n = 0; n < count; ++n) await engine.sql(`CREATE TABLE tables_${count}.t${n} (${columns}) ENGINE = Memory`);
}

export async function uncapped(engine) {
  await loadEvents(engine);
  const rows = [];
  for (const count of [100_000, 1_000_000]) {
    const ask = (gateway) => gateway.query(`SELECT * FROM bench.events LIMIT ${count}`);
    rows.push(await uncappedRow(engine, `${count.toLocaleString('en')} rows`, ask, (answer) => answer.rows.length, count));
  }
  for (const count of [500, 5000]) {
    await loadTables(engine, count);
    const ask = (gateway) => gateway.call('list_tables', { database: `tables_${count}`, page_size: count });
    const name = `\`list_tables\`, ${count.toLocaleString('en')} tables`;
    rows.push(await uncappedRow(engine, name, ask, (answer) => answer.tables.length, count));
  }
  printTable(['Caps off', 'Reply MiB', 'Median ms', "The gateway's CPU ms", 'Peak MiB above idle'], rows);
}
