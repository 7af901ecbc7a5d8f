// The trail under full disks, absent readers, rotation and kills. TEST_AUDIT_KILLS=100 is the long mode.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync, readFileSync, renameSync, statSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';

import { auditJson, isDecision, linesOf, newTrail, recordsOf } from './support/audit.mjs';
import { baseEnv, freePort, program, startEngine, until } from './support/engine.mjs';
import { connect } from './support/gateway.mjs';
import { connectHttp, send, staticToken } from './support/http.mjs';

const engine = await startEngine();
after(() => engine.stop());
const writable = { ...engine.tiered, CLICKHOUSE_MODE: 'read-write' };

/** A table whose rows are the ids of the queries that inserted them. */
async function newTable(name) {
  await engine.sql(`CREATE TABLE default.${name} (id String) ENGINE = Memory`);
  return {
    insert: { sql: `INSERT INTO default.${name} SELECT queryID()` },
    ids: async () => (await engine.sql(`SELECT id FROM default.${name}`)).split('\n').filter(Boolean),
  };
}

/** A gateway on HTTP whose stderr is left to the test. */
async function serveWith(t, env, stderr) {
  const port = await freePort();
  const network = { CLICKHOUSE_MCP_SERVER_TRANSPORT: 'http', CLICKHOUSE_MCP_BIND_PORT: String(port), ...staticToken };
  const stdio = ['ignore', 'ignore', stderr];
  const child = spawn(program, { env: { ...baseEnv, ...writable, ...network, ...env }, stdio });
  t.after(() => child.kill('SIGKILL'));
  const health = () => send(`http://127.0.0.1:${port}/health`).then((reply) => reply.status, () => 0);
  const recovered = () => until(async () => (await health()) === 200, '/health to answer 200');
  await recovered();
  const token = staticToken.CLICKHOUSE_MCP_AUTH_TOKEN;
  return { child, health, recovered, ...(await connectHttp(t, `http://127.0.0.1:${port}/mcp`, { token })) };
}

async function assertRefuses(gateway, table) {
  const before = await table.ids();
  assert.match(await gateway.error('execute', table.insert), /audit/);
  assert.match(await gateway.error('query', { sql: 'SELECT 1' }), /audit/);
  assert.equal(await gateway.health(), 503);
  assert.deepEqual(await table.ids(), before);
}

describe('no record, no statement', { concurrency: true }, () => {
  test('a file that cannot grow refuses calls until it can', async (t) => {
    const [trail, table] = [newTrail(), await newTable('full')];
    const gateway = await serveWith(t, trail.env, 'ignore');
    const limit = (bytes) => execFileSync('prlimit', [`--pid=${gateway.child.pid}`, `--fsize=${bytes}:`]);
    limit(statSync(trail.file).size + 100);
    await assertRefuses(gateway, table);

    limit('unlimited');
    await gateway.recovered();
    await gateway.json('execute', table.insert);
    assert.deepEqual(trail.records().map((record) => record.audit), ['start', 'gap', 'clickhouse-mcp', 'outcome']);
    assert.match(await trail.assertWhole(), /could not be written/);
  });

  test('a closed stderr refuses calls, and the file says that they were not sent', async (t) => {
    const [trail, table] = [newTrail(), await newTable('closed')];
    const gateway = await serveWith(t, trail.env, 'pipe');
    await once(gateway.child.stderr.destroy(), 'close');
    await assertRefuses(gateway, table);
    assert.deepEqual(trail.records().flatMap((record) => record.status ?? []), ['not_sent', 'not_sent']);
    await trail.assertWhole();
  });

  for (const kind of ['socket', 'pipe']) {
    test(`a stalled reader of a ${kind} refuses calls until it reads again`, async (t) => {
      const [trail, table] = [newTrail(), await newTable(`stalled_${kind}`)];
      const fifo = join(trail.folder, 'fifo');
      execFileSync('mkfifo', [fifo]);
      const readEnd = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
      const writeEnd = openSync(fifo, 'w');
      const gateway = await serveWith(t, { ...trail.env, CHGATE_AUDIT_FILE: '' }, kind === 'pipe' ? writeEnd : 'pipe');
      closeSync(writeEnd);

      // Longer than a pipe takes at once, so that the stall comes in mid-line.
      const long = { sql: `SELECT length('${'x'.repeat(30_000)}')` };
      await until(async () => (await gateway.call('query', long)).isError, 'stderr to fill up');
      await assertRefuses(gateway, table);
      const flags = readFileSync(`/proc/${gateway.child.pid}/fdinfo/2`, 'utf8').match(/flags:\s*(\d+)/)[1];
      assert.equal(parseInt(flags, 8) & constants.O_NONBLOCK, 0);

      const reader = kind === 'pipe' ? new Socket({ fd: readEnd, writable: false }) : gateway.child.stderr;
      const chunks = reader.toArray();
      await gateway.recovered();
      await gateway.json('execute', table.insert);
      gateway.child.kill('SIGTERM');
      const printed = await trail.assertWhole(trail.save('stderr.log', Buffer.concat(await chunks)));
      assert.match(printed, /could not be written/);
      assert.doesNotMatch(printed, /torn/);
    });
  }
});

test('several gateways share one file through a rotation', async (t) => {
  const [trail, table] = [newTrail(), await newTable('shared')];
  const gateways = await Promise.all([1, 2, 3].map(() => connect(t, { ...writable, ...trail.env })));
  const round = () => Promise.all(gateways.flatMap((each) => [1, 2, 3].map(() => each.json('execute', table.insert))));
  const rotated = `${trail.file}.1`;

  await round();
  const inFlight = round();
  renameSync(trail.file, rotated);
  // The others get no signal, and must follow by themselves.
  process.kill(gateways[0].pid, 'SIGHUP');
  await Promise.all([inFlight, gateways[0].line((line) => line.audit === 'reload')]);
  const closedAt = statSync(rotated).size;
  await round();
  await Promise.all(gateways.map((each) => each.client.close()));

  assert.equal(statSync(rotated).size, closedAt);
  assert.match(await trail.assertWhole(trail.file, rotated), /^head: \w{64}$/m);
  const decisions = [...recordsOf(rotated), ...trail.records()].filter(isDecision);
  assert.deepEqual(decisions.map((record) => record.query_id).sort(), (await table.ids()).sort());
  assert.equal(decisions.length, 27);

  const { run } = decisions[0];
  const without = trail.save('without.log', linesOf(rotated).filter((line) => !line.includes(run)).join('\n'));
  assert.equal((await trail.verify(without, trail.file)).status, 1);
});

test('after SIGKILLs under concurrent inserts, every row has its record and the trail verifies', async (t) => {
  const kills = Number(process.env.TEST_AUDIT_KILLS ?? 6);
  const [trail, table] = [newTrail(), await newTable('killed')];
  let started = 0;

  async function killOneAfterAnother() {
    while (started < kills) {
      let callsLeft = 1 + ((started++ * 7) % 12);
      const gateway = await connect(t, { ...writable, ...trail.env });
      const insertUntilKilled = async () => {
        for (;;) {
          await gateway.json('execute', table.insert);
          if (--callsLeft === 0) process.kill(gateway.pid, 'SIGKILL');
        }
      };
      for (const { reason } of await Promise.allSettled([1, 2, 3, 4].map(insertUntilKilled))) {
        assert.match(reason.message, /closed|not connected|EPIPE/i);
      }
    }
  }
  await Promise.all([killOneAfterAnother(), killOneAfterAnother()]);

  assert.match(await trail.assertWhole(), new RegExp(`${kills} of ${kills} runs have no stop record`));
  const whole = linesOf(trail.file).filter((line) => /"hash":"\w{64}"}$/.test(line)).map((line) => JSON.parse(line));
  const allowed = new Set(whole.filter((record) => record.decision === 'ALLOW').map((record) => record.query_id));
  const rows = await table.ids();
  assert.ok(rows.length >= kills);
  assert.deepEqual(rows.filter((id) => !allowed.has(id)), []);

  const open = (await auditJson(['report', trail.file])).without_outcome.length;
  assert.equal(open, allowed.size - whole.filter((record) => record.audit === 'outcome').length);
  t.diagnostic(`${kills} kills, ${rows.length} rows, ${allowed.size} decisions, ${open} without an outcome`);
});
