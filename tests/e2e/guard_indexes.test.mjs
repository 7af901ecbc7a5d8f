// A condition that is copied beside a row filter reaches ClickHouse's indexes. Those are asked only where rows are left,
// so no constant may make one fail. TEST_LONG=1 tries every combination, in place of a seeded few.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { startEngine, userXml } from './support/engine.mjs';
import { connect } from './support/gateway.mjs';
import { policyFile } from './support/guarded_worlds.mjs';

// With these, a comparison takes more spellings than an index does.
const lenient = {
  date_time_input_format: 'best_effort',
  cast_string_to_date_time_mode: 'best_effort',
  input_format_ipv4_default_on_conversion_error: 1,
  input_format_ipv6_default_on_conversion_error: 1,
  bool_true_representation: 'nope',
};
const engine = await startEngine({
  users: userXml('lenient', { profile: 'lenient' }),
  profiles: `<lenient>${Object.entries(lenient).map(([name, value]) => `<${name}>${value}</${name}>`).join('')}</lenient>`,
});
after(() => engine.stop());
await engine.sql('CREATE DATABASE shop');
const gateway = await connect({ after }, {
  ...engine.tiered,
  CLICKHOUSE_USER: 'lenient',
  CLICKHOUSE_DATABASE: 'shop',
  ...policyFile(`[[roles.default.tables]]\nmatch = "shop.*"\nrows = "lower(tenant) = 'a'"\n`),
});

// Each type, with the keys that a projection on it can have.
const keysOf = {
  String: ['x', 'lower(x)', 'left(x, 2)'],
  'LowCardinality(String)': ['x'],
  'FixedString(2)': ['x'],
  UInt8: ['x'],
  UInt32: ['x', 'intDiv(x, 10)', 'toDateTime(x)', 'toString(x)'],
  Int64: ['x', 'toDate(x)', 'fromUnixTimestamp64Milli(x)'],
  UInt256: ['x'],
  Float32: ['x', 'round(x)'],
  Bool: ['x'],
  Date: ['x', 'toYear(x)'],
  Date32: ['x', 'toDateTime(x)'],
  DateTime: ['x', 'toDate(x)', 'toStartOfHour(x)', 'toUnixTimestamp(x)'],
  'DateTime64(3)': ['x', 'toDate(x)', 'toUnixTimestamp(x)', 'toStartOfInterval(x, INTERVAL 5 MINUTE)'],
  UUID: ['x', 'toString(x)'],
  IPv4: ['x', 'toUInt32(x)'],
  IPv6: ['x'],
  "Enum8('a' = 1)": ['x', 'toString(x)'],
  'Array(DateTime)': ['x'],
  "Array(Enum8('a' = 1))": ['x'],
};
const texts = ['a', 'nope', '', '1', '1.5', '300', '007', '99999999999999999999999', 'yes', '2020-01-01', '0000-00-00', '9999-99-99',
  '1900-01-01 00:00:00', '9999-12-31 23:59:59', '2020-01-01 25:61:61', '2020-01-01T10:00:00', '2020-01-01T10:00:00Z',
  '2020-01-01 10:00:00.5', '2020-01-01 10:00:00.123456789', '1 Jan 2020', '1.1.1.1', '01.001.1.1', '999.1.1.1', '::2',
  '00000000-0000-0000-0000-00000000000A'];
const constants = [...texts.map((text) => `'${text}'`), '0', '-1', '7', '1e300', 'nan', '0.5', '99999999999999999999', 'NULL', 'true',
  "toDate('2020-01-01')", 'now()', 'now64(3)', "toDate32('1900-01-01')", "toDateTime64('1900-01-01', 3)", "DATE '2020-01-01'",
  "toUUID('00000000-0000-0000-0000-000000000000')", "toIPv6('::2')", "toIPv4('1.1.1.1')", "CAST('' AS FixedString(16))",
  "'1.5'::String", "CAST(1 AS Enum8('1.5' = 1))", "concat('1', '.5')", "('1.5')", "['1.5']", '(1, 2)', "unhex('ff')", "+'1.5'",
  "'2020-01-01' + INTERVAL 1 DAY", "toUInt64(-1)", "toIntervalDay(1)"];
const forms = ['x = ?', 'x < ?', '? <= x', 'x IN (?)', 'x NOT IN (?, ?)', 'x LIKE ?', 'has(x, ?)', 'hasAny(x, [?])', 'startsWith(x, ?)',
  'toDate(x) >= ?', 'toStartOfHour(x) = ?', 'toYear(x) = ?'];
const conditions = forms.flatMap((form) => constants.map((constant) => form.replaceAll('?', () => constant)));

async function outcome(sql) {
  const { text } = await gateway.call('query', { sql });
  return text.startsWith('{') ? 'answered' : (/Code: \d+/.exec(text)?.[0] ?? assert.fail(text));
}

let tables = 0;
for (const [type, keys] of Object.entries(keysOf)) {
  test(`no constant makes an index on ${type} tell of a hidden row`, async () => {
    const telling = [];
    for (const key of keys) {
      const table = `t${++tables}`;
      await engine.sql(`CREATE TABLE shop.${table} (tenant String, email String, x ${type}, PROJECTION p (SELECT * ORDER BY ${key}))
        ENGINE = MergeTree ORDER BY email`);
      await engine.sql(`INSERT INTO shop.${table} (tenant, email) VALUES ('a', 'ann'), ('b', 'zoe')`);
      const isChosen = (condition, n) => process.env.TEST_LONG || (key === 'x' && condition.startsWith('x = ')) || (n + tables) % 37 === 0;
      for (const condition of conditions.filter(isChosen)) {
        const guess = (email) => outcome(`SELECT email FROM ${table} WHERE email >= '${email}' AND ${condition}`);
        const hit = await guess('zoe');
        if (hit !== 'answered' && hit !== (await guess('zof'))) telling.push(`${key}: ${condition}`);
      }
    }
    assert.deepEqual(telling, []);
  });
}
