// Arguments and parameters as clients really send them.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { startEngine } from './support/engine.mjs';
import { connect } from './support/gateway.mjs';
import { seeded } from './support/statements.mjs';
import { restrictedUsers } from './support/upstream.mjs';

const engine = await startEngine(restrictedUsers({ berlin: '<session_timezone>Europe/Berlin</session_timezone>' }));
after(() => engine.stop());
await engine.loadWorld();
const berlin = { ...engine.official, CLICKHOUSE_USER: 'berlin' };

/** Makes `{ type, value }`, where each call of `value` gives SQL for another value of the type. */
function typedValues(random) {
  const below = (limit) => Math.floor(random() * limit);
  const pick = (items) => items[below(items.length)];
  const some = (make, most = 3) => Array.from({ length: below(most + 1) }, make);
  const bits = (count) => BigInt.asUintN(count, BigInt(`0x${Array.from({ length: 64 }, () => below(16).toString(16)).join('')}`));
  const pieces = ['a', "'", '"', '\\', '\\N', '\n', '\t', '\0', 'é😀', 'NULL', '12', '[1]', '{"a":1}', ',', ')', ' ', '&=%'];
  const text = () => `unhex('${Buffer.from(some(() => pick(pieces)).join('')).toString('hex')}')`;
  const zone = () => pick(["'UTC'", "'Asia/Tokyo'", "'America/St_Johns'", "'Europe/Berlin'"]);
  const seconds = () => pick([0, 1, 1698537600 + below(4) * 1800, 2 ** 32 - 1, below(2 ** 32)]);

  const keys = [
    () => {
      const [size, signed] = [pick([8, 16, 32, 64, 128, 256]), random() < 0.5];
      const type = `${signed ? '' : 'U'}Int${size}`;
      const edges = [0n, 1n, 2n ** BigInt(size - 1), 2n ** BigInt(size - 1) - 1n, -1n];
      return { type, value: () => `to${type}('${(signed ? BigInt.asIntN : BigInt.asUintN)(size, pick([...edges, bits(size)]))}')` };
    },
    () => ({ type: 'String', value: text }),
    () => ({ type: 'FixedString(40)', value: text }),
    () => ({ type: 'Bool', value: () => pick(['true', 'false']) }),
    () => ({ type: String.raw`Enum8('it\'s, (=' = -1, '7' = 2, '' = 7)`, value: () => pick(['-1', '2', '7']) }),
    () => ({ type: 'Date', value: () => `toDate(${below(65536)})` }),
    () => ({ type: 'Date32', value: () => `toDate32('1900-01-01') + ${below(140000)}` }),
    () => ({ type: pick(['DateTime', `DateTime(${zone()})`]), value: () => `toDateTime(${seconds()})` }),
    () => ({ type: 'UUID', value: () => `reinterpretAsUUID(toUInt128('${bits(128)}'))` }),
    () => ({ type: 'IPv4', value: () => `toIPv4(toUInt32(${bits(32)}))` }),
    () => ({ type: 'IPv6', value: () => `unhex('${bits(128).toString(16).padStart(32, '0')}')::FixedString(16)::IPv6` }),
  ];
  const scalars = [
    ...keys,
    () => ({ type: pick(['Float32', 'Float64']), value: () => pick(['nan', 'inf', '-inf', '0.1', '1e21', `${random()} * ${pick(['1e-9', '-1', '1e30'])}`]) }),
    () => ({ type: pick(['Decimal(9, 2)', 'Decimal64(4)', 'Decimal(76, 30)']), value: () => `'${pick(['', '-'])}${below(1e6)}.${below(100)}'` }),
    () => ({ type: `DateTime64(${pick([0, 3, 6, 9])}, ${zone()})`, value: () => `fromUnixTimestamp64Nano(toInt64(${BigInt(pick([seconds(), -2 - below(2e9)])) * 10n ** 9n + BigInt(below(1e9))}))` }),
  ];
  const cast = ({ type, value }) => `CAST(${value()} AS ${type})`;
  const compounds = [
    () => {
      const inner = pick(scalars)();
      return { type: `Nullable(${inner.type})`, value: () => (random() < 0.4 ? 'NULL' : cast(inner)) };
    },
    () => ({ type: 'LowCardinality(Nullable(String))', value: () => pick(['NULL', text()]) }),
    () => ({ type: 'Polygon', value: () => `[[(${below(9)}.5, -1.)]]` }),
    (make) => {
      const inner = make();
      return { type: `Array(${inner.type})`, value: () => `[${some(() => cast(inner))}]` };
    },
    (make) => {
      const parts = [make(), ...some(make, 2)];
      const name = pick([() => '', (i) => `${['z', '`b c,(`', 'a'][i]} `]);
      return { type: `Tuple(${parts.map(({ type }, i) => name(i) + type).join(', ')})`, value: () => `tuple(${parts.map(cast)})` };
    },
    (make) => {
      const [key, inner] = [pick(keys)(), make()];
      return { type: `Map(${key.type}, ${inner.type})`, value: () => `map(${cast(key)}, ${cast(inner)})` };
    },
  ];
  const make = (depth) => (depth === 0 || random() < 0.25 ? pick(scalars)() : pick(compounds)(() => make(depth - 1)));
  // ClickHouse itself cannot fill a placeholder whose JSON stands inside another type.
  const json = () => ({ type: 'JSON', value: () => `toJSONString(map('a', map('b', ${pick([below(99), `concat('x', ${text()})`])})))` });
  return () => {
    const typed = random() < 0.05 ? json() : make(3);
    return { type: typed.type, sql: cast(typed) };
  };
}

test('every value of a result can be sent back as a parameter, and is the same value', async (t) => {
  const gateway = await connect(t, berlin);
  const rounds = Number(process.env.TEST_ROUNDS ?? 15);
  for (let seed = 1; seed <= rounds; seed++) {
    const cases = Array.from({ length: 20 }, typedValues(seeded(seed)));
    const select = async (items, params) =>
      (await gateway.json('run_query', { query: `SELECT ${items.map((item, i) => `${item} AS c${i}`)}`, params })).rows[0];
    const values = await select(cases.map(({ sql }) => sql));
    const params = Object.fromEntries(values.map((value, i) => [`p${i}`, value]));
    // ClickHouse's own bytes, as two different values could be written alike.
    const bytes = (sql) => `hex(formatRow('RowBinary', ${sql}))`;
    const pairs = await select(cases.map(({ type, sql }, i) => `[${bytes(sql)}, ${bytes(`{p${i}:${type}}`)}]`), params);
    pairs.forEach(([sent, bound], i) => assert.equal(bound, sent, `seed ${seed}: ${JSON.stringify(values[i])} as ${cases[i].type}`));
  }
});

test('a parameter is accepted in any form that has one meaning', async (t) => {
  const gateway = await connect(t, berlin);
  const accepted = [
    ['Tuple(String, UInt8)', ['a', 1], ['a', 1]],
    ['Tuple(b String, a UInt8)', ['x', '1'], { b: 'x', a: 1 }],
    ['Map(UInt8, String)', { 7: 'v' }, { 7: 'v' }],
    ['Map(String, UInt8)', [['b', 1]], { b: 1 }],
    ["DateTime('UTC')", '2024-03-01T10:00:00Z', '2024-03-01 10:00:00'],
    ['DateTime', '2024-03-01T10:00:00.000Z', '2024-03-01 11:00:00+01:00'],
    ['DateTime', '2024-03-01T10:00', '2024-03-01 10:00:00+01:00'],
    ["Array( DateTime64(3, 'UTC') )", ['2024-03-01T10:00:00.25+0530'], ['2024-03-01 04:30:00.250']],
    ["DateTime('UTC')", 1, '1970-01-01 00:00:01'],
    ['Date', '2024-03-01T00:00:00Z', '2024-03-01'],
    ['Array(String)', '["a", "b\'"]', ['a', "b'"]],
    ['Array(String)', "['a']", ['a']],
    ['Array(String)', [1, true], ['1', 'true']],
    ['Array(int)', ['5', 6.0, '7.0'], [5, 6, 7]],
    ['Array(Bool)', ['True', 0], [true, false]],
    ['UInt8', true, 1],
    ['Nullable(UInt8)', '', null],
    ['String', { a: [1] }, '{"a":[1]}'],
    ['Variant(UInt8, Tuple(a UInt8, b String))', { a: 1, b: 'x' }, { a: 1, b: 'x' }],
    ['Array(Dynamic)', [1, 'a', null], [1, 'a', null]],
  ];
  for (const [type, p, expected] of accepted) {
    assert.deepEqual((await gateway.json('run_query', { query: `SELECT {p:${type}}`, params: { p } })).rows, [[expected]], type);
  }
  const lookAlike = await gateway.json('run_query', { query: "SELECT '{p:String}', {p:Tuple(UInt8)}", params: { p: [1] } });
  assert.deepEqual(lookAlike.rows, [['{p:String}', [1]]]);
});

test('a parameter that does not fit its type is refused, not changed', async (t) => {
  const gateway = await connect(t, berlin);
  const refused = [
    ['UInt8', 300, /fits UInt8/],
    ['Array(Int8)', [-129], /fits Int8/],
    ['UInt64', '18446744073709551616', /fits UInt64/],
    ['UInt32', -1, /fits UInt32/],
    ['UInt128', 1e30, /lost digits/],
    ['UInt8', 1.0000001, /an integer/],
    ['Array(UInt8)', ['1,2'], /an integer/],
    ['Array(Float64)', ['1],[2'], /a number/],
    ['Tuple(a UInt8, b UInt8)', { a: 1, c: 2 }, /the keys a, b/],
    ['Tuple(UInt8, UInt8)', [1], /2 values/],
    ['Date', '2024-02-30', /a date such as/],
    ['Date', '2024-03-01T10:00:00Z', /without a time of day/],
    ['DateTime', 1709287200000, /not milliseconds/],
    ['DateTime', '1960-01-01T00:00:00Z', /DateTime64/],
    ['DateTime64(3)', '1969-12-31T23:59:59.5Z', /without an offset/],
  ];
  for (const [type, p, cause] of refused) {
    const text = await gateway.error('run_query', { query: `SELECT {p:${type}}`, params: { p } });
    assert.match(text, /^Invalid arguments for run_query: the parameter `p` does not fit/);
    assert.match(text, cause);
  }
  const twice = { query: 'SELECT {p:DateTime}, {p:String}', params: { p: '2024-03-01T10:00:00Z' } };
  assert.match(await gateway.error('run_query', twice), /two names/);
});

test('parameters that would take long to bind are refused and recorded', async (t) => {
  const gateway = await connect(t, berlin);
  const manyTypes = Array.from({ length: 20_000 }, (_, index) => `{p:FixedString(${index + 1})}`).join();
  const alternatives = Array.from({ length: 70 }, () => 'Array(UInt8)').join();
  for (const [query, params, cause] of [
    [`SELECT ${manyTypes}`, { p: 'a'.repeat(900_000) }, /too many types/],
    [`SELECT {p:Variant(${alternatives})}`, { p: [...Array(200_000).fill(1), 'x'] }, /too many types/],
    [`SELECT ${Array.from({ length: 1000 }, (_, index) => `{p:Variant(${'Geometry,'.repeat(100)}T${index})}`)}`, { p: 1 }, /too many types/],
    [`SELECT 1 AS {p:Tuple(${'Geometry,'.repeat(200)}UInt8)}`, { p: 1 }, /Syntax error/],
    ['SELECT 1', JSON.stringify({ p: Array(80_000).fill({ a: 1 }) }), /at most 300000 values/],
    ['SELECT {p:Array(UInt8)}', { p: JSON.stringify(Array(5_000_000).fill(1)) }, /too large/],
    ['SELECT {p:String}', { p: 'a: '.repeat(2_000_000) }, /more than 1000000 bytes/],
    ['SELECT 1', JSON.stringify({ p: Array(400_000).fill({}) }), /at most 300000 values/],
  ]) {
    assert.match(await gateway.error('run_query', { query, params }), cause);
    await gateway.line((line) => line.decision === 'DENY' && cause.test(line.reason));
  }
  const p = Array.from({ length: 15_000 }, (_, index) => index);
  assert.deepEqual((await gateway.json('run_query', { query: 'SELECT length({p:Array(UInt32)})', params: { p } })).rows, [[15_000]]);
});

test('arguments that a client adds are ignored, and one that was meant for the tool is named', async (t) => {
  const gateway = await connect(t, berlin);
  const added = await gateway.call('run_query', { query: 'SELECT 1 AS a', toolCallId: 'call_1', sessionId: 's', chatInput: 'hi' });
  assert.deepEqual(added.content, [{ type: 'text', text: '{"columns":["a"],"rows":[[1]]}' }]);

  const misspelt = await gateway.call('list_tables', { database: 'shop', lik: 'cust%' });
  assert.equal(JSON.parse(misspelt.text).total_tables, 2);
  assert.match(misspelt.content[1].text, /`lik` was ignored.*`like`/);
  assert.match((await gateway.call('run_query', { query: 'SELECT 1', database: 'shop' })).content[1].text, /`database` was ignored/);
  assert.match(await gateway.error('run_query', { sql: 'SELECT 1' }), /`query` is required/);
});

test('a call that asks for a dry run changes nothing', async (t) => {
  const gateway = await connect(t, { ...engine.tiered, CLICKHOUSE_MODE: 'read-write' });
  const sql = 'CREATE TABLE scratch.tried (a UInt8) ENGINE = Null';
  for (const asked of [{ dry_run: true }, { dryRun: 'True' }]) assert.match(await gateway.error('execute', { sql, ...asked }), /nothing was run/);
  assert.equal(await engine.sql('EXISTS TABLE scratch.tried'), '0');
  await gateway.json('execute', { sql, dry_run: false });
});

test('an argument is taken in any form that has one meaning', async (t) => {
  const gateway = await connect(t, berlin);
  for (const params of ['{"a": 7}', { a: '7' }]) {
    assert.deepEqual((await gateway.json('run_query', { query: 'SELECT {a:UInt8}', params })).rows, [[7]]);
  }
  for (const params of ['', ' ', 'null', 'None', '{}', [], {}]) {
    assert.deepEqual((await gateway.json('run_query', { query: 'SELECT 1', params })).rows, [[1]]);
  }
  for (const [page_size, include_detailed_columns] of [['1', 'false'], ['1.0', 'False'], [1, 0]]) {
    const page = await gateway.json('list_tables', { database: 'shop', page_size, include_detailed_columns, like: '', page_token: '' });
    assert.deepEqual(page.tables.map((table) => table.columns), [[]]);
  }
  assert.equal((await gateway.json('list_tables', { database: 'shop', page_size: '', include_detailed_columns: '' })).tables.length, 2);
  await engine.sql('CREATE DATABASE `2024`');
  assert.equal((await gateway.call('list_tables', { database: 2024 })).content.length, 1);

  assert.match(await gateway.error('list_tables', { database: 'shop', page_size: '1.5' }), /`page_size` must be an integer/);
  assert.match(await gateway.error('list_tables', { database: 'shop', include_detailed_columns: 'maybe' }), /true or false/);
  assert.match(await gateway.error('run_query', { query: 'SELECT {a:UInt8}', params: '{a: 7' }), /`params` must be an object/);
});
