// The gateway's own queries give the same result whatever the ClickHouse user's profile sets. The settings come from
// the engine's own list, so a new release brings new cases.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { startEngine } from './support/engine.mjs';
import { connect } from './support/gateway.mjs';
import { restrictedUsers } from './support/upstream.mjs';

// These keep the user from reading any system table, also without a gateway.
const fatal = ['implicit_transaction', 'make_distributed_plan'];

async function listSettings() {
  const lister = await startEngine({});
  const rows = await lister.sql("SELECT name, type, value FROM system.settings WHERE alias_for = '' AND NOT is_obsolete");
  await lister.stop();
  return rows.split('\n').map((row) => row.split('\t')).filter(([name]) => !fatal.includes(name));
}
const listed = await listSettings();
const flipped = listed.filter(([, type]) => type === 'Bool').map(([name, , value]) => [name, 1 - value]);
const silent = listed.filter(([name]) => /overflow_mode/.test(name)).map(([name]) => [name, 'break']);
const lowLimits = listed
  .filter(([name, type, value]) => /^(max_(result|rows|bytes|columns|temporary)_|limit$|offset$)/.test(name) && /Int|Double|Float/.test(type) && value === '0')
  .filter(([name]) => !/before_external|on_disk/.test(name))
  .map(([name]) => [name, name.includes('bytes') ? 3000 : 3]);

const isCnf = ([name]) => name === 'convert_query_to_cnf';
const obstacles = /convert_query_to_cnf|'force_\w+' is set|Cannot modify '\w+' setting|Identifier '/;
const batchSize = 250;
const batches = Array.from({ length: Math.ceil(flipped.length / batchSize) }, (_, n) => flipped.slice(n * batchSize, (n + 1) * batchSize));
const cases = [
  ...batches.map((settings) => ({ settings, locked: obstacles })),
  { settings: batches.find((batch) => batch.some(isCnf)).filter((setting) => !isCnf(setting)), locked: /Cannot modify 'optimize_using_constraints'/ },
  { settings: [['limit', 7], ['offset', 2], ['max_result_rows', 5], ['use_query_cache', 1], ['extremes', 1]] },
  { settings: [['max_result_rows', 9], ['max_result_bytes', 20000], ['max_block_size', 4], ...silent] },
  { settings: [['max_result_bytes', 20000]] },
  { settings: [['compatibility', '22.3'], ['limit', 20], ['offset', 1]], locked: /has limit=20/ },
  { settings: [['session_timezone', 'UTC'], ['date_time_output_format', 'iso'], ['union_default_mode', 'DISTINCT']] },
  { settings: [['bool_true_representation', 'yes'], ['bool_false_representation', 'no']] },
  // A user who may not change these cannot read a catalogue at all, and is told why.
  { settings: lowLimits, locked: /max_\w+|TOO_MANY/ },
  { settings: [...lowLimits, ...silent], locked: /max_\w+|TOO_MANY/ },
  { settings: [['additional_result_filter', '0']], locked: /additional_result_filter/ },
  { settings: [['dialect', 'prql']], locked: /dialect/ },
];

// Each case has a user with and one without readonly. So has each single setting, to name the one that fails a case.
const xml = (settings) => settings.map(([name, value]) => `<${name}>${value}</${name}>`).join('');
const profiles = Object.fromEntries(
  [...cases.map(({ settings }, n) => [`case${n}`, settings]), ...(process.env.TEST_FIND_SETTING ? flipped : []).map((setting) => [setting[0], [setting]])].flatMap(([name, settings]) => [
    [`free_${name}`, xml(settings)],
    [`locked_${name}`, `${xml(settings)}<readonly>1</readonly>`],
  ]),
);
const engine = await startEngine({ ...restrictedUsers(profiles), config: '<timezone>UTC</timezone>' });
after(() => engine.stop());
await engine.loadWorld();
await engine.sql('CREATE DATABASE wide');
for (let n = 0; n < 12; n++) await engine.sql(`CREATE TABLE wide.t${n} (${[...'abcd'].map((name) => `${name} UInt8`)}) ENGINE = Memory`);

await engine.sql("CREATE TABLE scratch.events (at DateTime, kind LowCardinality(String), tags Map(String, String)) ENGINE = MergeTree PARTITION BY toDate(at) ORDER BY at");
await engine.sql("INSERT INTO scratch.events SELECT 1700000000 + 9000 * number, if(number < 15, 'view', 'click'), map('page', 'home') FROM numbers(20)");

const orders = { database: 'shop', table: 'orders' };
const agent = { ...engine.tiered, CHGATE_PROFILE: 'agent', CHGATE_SYSTEM_TABLES: 'scoped', CLICKHOUSE_DATABASE_ALLOWLIST: 'shop,scratch,wide', CLICKHOUSE_MODE: 'admin', CLICKHOUSE_ALLOW_DELETE: 'true' };
const calls = new Map([
  [engine.official, [['list_databases'], ['list_tables', { database: 'wide' }], ['list_tables', { database: 'wide', like: 'none' }]]],
  [engine.tiered, [['list_tables', { database: 'shop' }], ['describe_table', orders], ['show_create_table', orders], ['table_stats', orders], ['table_stats', { database: 'wide', table: 't0' }]]],
  [
    agent,
    [
      ['search_schema'],
      ['search_schema', { pattern: 'email' }],
      ['inspect_table', { table: 'scratch.events' }],
      ['diagnose', { topic: 'parts' }],
      ['preview', { sql: "ALTER TABLE scratch.events DELETE WHERE kind = 'click'" }],
      ['preview', { sql: "ALTER TABLE scratch.events DELETE WHERE kind = 'none'" }],
    ],
  ],
]);

// Where they are locked, two settings change how a definition is printed: its line breaks, and whether it has its UUID.
const compact = (answer) => JSON.stringify(answer).replace(/\\n| |UUID '[\w-]+'/g, '');

async function answersFor(t, user) {
  const answers = [];
  for (const [variables, list] of calls) {
    const gateway = await connect(t, { ...variables, CLICKHOUSE_USER: user });
    for (const [tool, args] of list) {
      const { isError, content } = await gateway.call(tool, args).catch(() => ({ content: gateway.stderr.slice(-2) }));
      answers.push({ tool, isError, content });
    }
    await gateway.client.close();
  }
  return answers;
}

test('the list of settings is the whole list', () => assert.ok(flipped.length > 500 && silent.length > 10 && lowLimits.length > 10));

for (const kind of ['free', 'locked']) {
  test(`no profile changes what a tool finds (${kind})`, async (t) => {
    const expected = await answersFor(t, 'default');
    assert.ok(expected.every(({ isError }) => !isError));
    const differences = async (name, excuse) =>
      (await answersFor(t, `${kind}_${name}`)).filter(
        (answer, i) => compact(answer) !== compact(expected[i]) && !excuse?.test(answer.content[0].text),
      );
    const describe = (name, found) => found.map(({ tool, content }) => `${name}: ${tool} gives ${JSON.stringify(content).slice(0, 600)}`).join('\n');
    const faults = [];
    for (const [n, { settings, locked }] of cases.entries()) {
      const found = await differences(`case${n}`, kind === 'locked' ? locked : undefined);
      if (found.length > 0) faults.push(describe(`case ${n} (${settings[0][0]} and more)`, found));
      if (found.length === 0 || !process.env.TEST_FIND_SETTING || n >= batches.length) continue;
      for (const [name] of settings) {
        const alone = await differences(name);
        if (alone.length > 0) faults.push(describe(name, alone));
      }
    }
    assert.deepEqual(faults, [], `${faults.join('\n')}\nSet TEST_FIND_SETTING=1 to try each setting of a failed case alone.`);
  });
}
