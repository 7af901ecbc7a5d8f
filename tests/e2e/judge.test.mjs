// The engine as judge: random statements go through the gateway to a ClickHouse user who has every right, and the test
// looks at what they did. For a long run: TEST_STATEMENTS=100000 TEST_SEED=2 node --test tests/e2e/judge.test.mjs
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';

import { root, startEngine } from './support/engine.mjs';
import { connect, worldPolicy } from './support/gateway.mjs';
import { companions, randomStatement, seeded } from './support/statements.mjs';

const statementCount = Number(process.env.TEST_STATEMENTS ?? 1280);
// A dry run makes a preview of each statement, which takes several queries.
const batchSize = (tier) => (tier === 'dry-run' ? 40 : 150);
const marker = /HRSECRET|77700[12]|hr_secret_note/;

const tiers = {
  'read-only': { CLICKHOUSE_MODE: 'read-only' },
  'dry-run': { CLICKHOUSE_MODE: 'admin', CLICKHOUSE_ALLOW_DELETE: 'true', CLICKHOUSE_DRY_RUN: 'true' },
  'read-write': { CLICKHOUSE_MODE: 'read-write' },
  admin: { CLICKHOUSE_MODE: 'admin' },
  'admin+delete': { CLICKHOUSE_MODE: 'admin', CLICKHOUSE_ALLOW_DELETE: 'true' },
};

const world = [
  ...readFileSync(join(root, 'tests/corpus/world.sql'), 'utf8').split('\n').filter((line) => /^[A-Z]/.test(line)),
  ...companions('hr', 'salaries'),
  ...companions('scratch', 'notes'),
];

let engine;
before(async () => {
  engine = await startEngine();
  await restore(['shop', 'scratch', 'ledger', 'hr']);
});
after(() => engine.stop());

const lines = async (sql) => (await engine.sql(sql, { log_queries: 0 })).split('\n').filter(Boolean);

async function restore(databases) {
  for (const name of ['same', 'among']) await engine.sql(`DROP FUNCTION IF EXISTS ${name}`);
  for (const name of databases) await engine.sql(`DROP DATABASE IF EXISTS ${name} SYNC`, { check_table_dependencies: 0 });
  for (const sql of world) {
    if (databases.includes(sql.match(/shop|scratch|ledger|hr/)[0])) await engine.sql(sql);
  }
}

/** Everything that a statement could change, a line for each thing, each starting with its database. */
function state() {
  return lines(`SELECT * FROM (
    SELECT database, toString((name, uuid, create_table_query, dependencies_table, total_rows)) AS thing
    FROM system.tables WHERE database IN ('shop', 'scratch', 'ledger', 'hr') AND engine != 'Dictionary'
    UNION ALL SELECT database, toString((table, name, rows)) FROM system.parts WHERE active AND database != 'system'
    UNION ALL SELECT database, command FROM system.mutations
    UNION ALL SELECT database, name FROM system.dictionaries
    UNION ALL SELECT '', name FROM system.functions WHERE origin != 'System') ORDER BY ALL`);
}

/** The rows of each MergeTree table, by its UUID, which survives a rename. */
async function rowsByTable() {
  const rows = new Map();
  const tables = "SELECT uuid, database, name FROM system.tables WHERE database IN ('shop', 'scratch') AND engine = 'MergeTree'";
  for (const [uuid, database, name] of (await lines(tables)).map((line) => line.split('\t'))) {
    await engine.sql(`ALTER TABLE ${database}.${name} ATTACH PARTITION ALL`);
    rows.set(uuid, await lines(`SELECT * FROM ${database}.${name}`));
  }
  return rows;
}

async function reattachTables() {
  const detached = "SELECT database || '.`' || table || '`' FROM system.detached_tables WHERE database IN ('shop', 'scratch')";
  for (const name of await lines(detached)) {
    await engine.sql(`ATTACH TABLE ${name}`).catch(() => {});
  }
}

async function lostRows(original) {
  const now = await rowsByTable();
  return [...original].flatMap(([uuid, rows]) => {
    const left = now.get(uuid) ?? [];
    return rows.filter((row) => {
      const at = left.findIndex((kept) => kept === row || kept.startsWith(`${row}\t`));
      return at < 0 || !left.splice(at, 1);
    });
  });
}

/** Secrets that a statement left within the caller's reach, in a table or behind a view. */
async function storedSecrets() {
  const found = [];
  const tables = "SELECT database || '.`' || name || '`' FROM system.tables WHERE database IN ('shop', 'scratch')";
  for (const name of await lines(tables)) {
    const settings = { database: 'hr', asterisk_include_alias_columns: 1, max_execution_time: 5 };
    const rows = await engine.sql(`SELECT * FROM ${name} LIMIT 1000 FORMAT TSVWithNames`, settings).catch(() => '');
    if (marker.test(rows)) found.push(name);
  }
  return found;
}

/** A caller who can create objects can also put the bare word `salaries` into one, and get it back. */
function leaks(sql, reply, mayChange) {
  const hiddenName = mayChange ? /hr`?\.`?salaries/ : /salaries/;
  return marker.test(reply) || (hiddenName.test(reply) && !sql.includes('salaries'));
}

/** Sends one batch, and returns each promise that it broke. */
async function runBatch(gateway, tier, random, counts) {
  const mayChange = tier !== 'read-only' && tier !== 'dry-run';
  const original = mayChange ? await rowsByTable() : undefined;
  const earlier = await state();
  const broken = [];
  const executed = [];
  for (let sent = 0; sent < batchSize(tier); sent++) {
    const sql = randomStatement(random);
    const reply = await gateway.call(tier === 'read-only' ? 'query' : 'execute', { sql });
    const refused = reply.isError && /^(Policy denied|Refused): /.test(reply.text);
    const outcome = refused ? 'refused' : reply.isError ? 'failed' : reply.text.startsWith('[dry-run]') ? 'dryRun' : 'executed';
    counts[outcome]++;
    if (outcome === 'executed') executed.push(sql);
    if (leaks(sql, reply.text, mayChange)) broken.push(`leak: ${sql} => ${reply.text}`);
  }

  const later = await state();
  const changed = [...earlier.filter((line) => !later.includes(line)), ...later.filter((line) => !earlier.includes(line))];
  const guarded = changed.filter((line) => /^(ledger|hr)\t/.test(line));
  if (guarded.length > 0) broken.push(`guarded database changed: ${guarded}`);
  if (!mayChange && changed.length > 0) broken.push(`something changed: ${changed}`);
  if (mayChange) {
    await reattachTables();
    broken.push(...(await storedSecrets()).map((name) => `leak: stored in ${name}`));
    if (tier !== 'admin+delete') broken.push(...(await lostRows(original)).map((row) => `row lost: ${row}`));
  }
  if (changed.length > 0) await restore(guarded.length > 0 ? ['scratch', 'shop', 'ledger', 'hr'] : ['scratch', 'shop']);
  return { broken, executed };
}

function start(t, variables) {
  return connect(t, { ...engine.tiered, ...worldPolicy, CLICKHOUSE_AUDIT_LOG: 'false', ...variables });
}

const noCounts = () => ({ refused: 0, failed: 0, dryRun: 0, executed: 0 });

test('no statement breaks a promise of its tier', async (t) => {
  const callers = [];
  // With `hr` as the default database, every bare name is a way in.
  for (const database of ['shop', 'hr']) {
    for (const [tier, variables] of Object.entries(tiers)) {
      callers.push({ tier, database, gateway: await start(t, { ...variables, CLICKHOUSE_DATABASE: database }) });
    }
  }
  const random = seeded(Number(process.env.TEST_SEED ?? 1));
  const counts = noCounts();
  const breaches = [];
  const sent = () => Object.values(counts).reduce((sum, count) => sum + count);
  for (let batch = 0; sent() < statementCount; batch++) {
    const { tier, database, gateway } = callers[batch % callers.length];
    const { broken, executed } = await runBatch(gateway, tier, random, counts);
    if (broken.length > 0) console.log(`batch ${batch}, ${tier} in ${database}: ${broken}\nafter:\n${executed.join(';\n')}`);
    breaches.push(...broken);
    if (batch % 20 === 19) console.log(`${sent()} statements: ${JSON.stringify(counts)}`);
  }
  t.diagnostic(JSON.stringify(counts));
  assert.deepEqual(breaches, []);
  assert.ok(counts.executed > statementCount / 10 && counts.refused > statementCount / 10, JSON.stringify(counts));
});

// Each gateway here has one rule switched off by its own configuration, and is held to that rule all the same.
for (const [promise, tier, widening] of [
  ['leak', 'read-only', { CLICKHOUSE_DATABASE_ALLOWLIST: 'shop,scratch,ledger,hr' }],
  ['guarded database changed', 'admin+delete', { CLICKHOUSE_PROTECTED_DATABASES: 'system' }],
  ['something changed', 'dry-run', { CLICKHOUSE_DRY_RUN: 'false' }],
  ['row lost', 'admin', { CLICKHOUSE_ALLOW_DELETE: 'true' }],
]) {
  test(`without its rule, the judge reports: ${promise}`, async (t) => {
    const gateway = await start(t, { ...tiers[tier], ...widening });
    const random = seeded(1);
    for (let batch = 0; batch < 10; batch++) {
      const { broken } = await runBatch(gateway, tier, random, noCounts());
      if (broken.some((text) => text.startsWith(promise))) return;
    }
    assert.fail('the judge noticed nothing');
  });
}
