// Where a CTE, an alias or a column is out of ClickHouse's sight, its name means a table. These generated statements define
// and use the name of a hidden table in every position, and the engine tells whether it was opened.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { startEngine } from './support/engine.mjs';
import { check } from './support/forwarded.mjs';
import { seeded } from './support/statements.mjs';

const engine = await startEngine();
after(() => engine.stop());
for (const sql of [
  'CREATE DATABASE hr',
  'CREATE DATABASE shop',
  'CREATE TABLE shop.t ENGINE = Memory AS SELECT 1 AS n, [1] AS tags',
  "CREATE VIEW hr.pins AS SELECT throwIf(materialize(1), 'OPENED') AS n",
  'CREATE TABLE shop.sink (n UInt8) ENGINE = Null',
  'CREATE TABLE shop.rows ENGINE = Memory AS SELECT 1 AS n',
  'CREATE FUNCTION in_subquery AS value -> (SELECT value)',
]) {
  await engine.sql(sql);
}

function generator(random) {
  const pick = (...items) => items[Math.floor(random() * items.length)];
  const maybe = (share, make) => (random() < share ? make() : '');
  const some = (make) => Array.from({ length: pick(1, 1, 2, 2, 3) }, make).join(', ');
  const name = () => pick('pins', 'pins', 'pins', 'a', 'b');
  const set = () => pick('pins', 'pins', 'pins', 'pins', 'a', 'b', '(pins)', 'hr.pins', 'a.pins', '(1 AS pins)');

  function value(depth) {
    const plain = [() => '1', () => '[1]', () => `1 IN ${set()}`, () => `n IN ${set()}`, () => `in(1, ${set()})`, () => pick('a', 'b', 'pins')];
    const nested = [
      () => `(${query(depth - 1)})`,
      () => `1 IN (${query(depth - 1)})`,
      () => `exists(${select(depth - 1)})`,
      () => `(${value(depth - 1)} AS ${name()})`,
      () => `arrayMap(${name()} -> ${value(depth - 1)}, [1])[1]`,
      () => `${pick('in_subquery', 'identity', 'any', 'a')}(${value(depth - 1)})`,
      () => `if(${value(depth - 1)}, ${value(depth - 1)}, 0)`,
      () => `count() OVER (${pick('PARTITION', 'ORDER')} BY ${value(depth - 1)})`,
    ];
    return pick(...plain, ...(depth > 0 ? nested : []))();
  }

  function source(depth) {
    const plain = [() => 'shop.t', () => 'shop.t', name];
    const nested = [() => `(${query(depth - 1)})`, () => `view(${select(depth - 1)})`, () => `numbers(toUInt8(${value(depth - 1)}))`];
    return pick(...plain, ...(depth > 0 ? nested : []))() + maybe(0.3, () => ` AS ${pick('a', 'pins', 'hr', 'x')}`);
  }

  const definition = (depth) =>
    pick(
      () => `1 AS ${name()}`,
      () => `(${query(depth - 1)}) AS ${name()}`,
      () => `${value(depth)} AS ${name()}`,
      () => `${name()} AS (${query(depth - 1)})`,
      () => `(x -> ${value(depth - 1)}) AS a`,
    )();
  const item = (depth) =>
    pick(
      () => `1 AS ${pick('n', name())}`,
      () => value(depth) + maybe(0.5, () => ` AS ${name()}`),
      () => value(depth),
      () => `* ${pick(`APPLY (x -> ${value(depth - 1)})`, `REPLACE (${value(depth - 1)} AS n)`, '')}`,
    )();
  const joined = (depth) =>
    pick(
      () => ` CROSS JOIN ${source(depth)}`,
      () => ` JOIN shop.t AS j ON j.n = (${value(depth)})`,
      () => ` JOIN ${source(depth)} USING (n)`,
      () => ` ARRAY JOIN [${value(depth)}] AS ${name()}`,
    )();
  const clause = (depth) =>
    pick(
      () => ` ${pick('WHERE', 'WHERE', 'GROUP BY', 'HAVING', 'QUALIFY', 'ORDER BY', 'LIMIT', 'LIMIT 1 BY')} ${value(depth)}`,
      () => ` WINDOW w AS (ORDER BY ${value(depth)})`,
      () => ` ORDER BY n WITH FILL ${pick(`TO ${value(depth)}`, `INTERPOLATE (a AS ${value(depth)})`)}`,
    )();

  function select(depth) {
    const withClause = maybe(depth > 0 ? 0.6 : 0, () => `WITH ${maybe(0.05, () => 'RECURSIVE ')}${some(() => definition(depth))} `);
    const from = maybe(0.6, () => ` FROM ${source(depth)}${maybe(0.2, () => joined(depth))}`);
    return `${withClause}SELECT ${item(depth)}${maybe(0.25, () => `, ${item(depth)}`)}${from}${maybe(0.35, () => clause(depth))}`;
  }

  const query = (depth) => select(depth) + maybe(0.2, () => ` ${pick('UNION ALL', 'UNION ALL', 'EXCEPT')} ${pick(select(depth), `(${select(depth)})`)}`);
  const statement = (sql) =>
    pick(
      sql,
      sql,
      sql,
      `DESCRIBE (${sql})`,
      `EXPLAIN ${pick('SYNTAX', 'AST optimize = 1', 'PLAN')} ${sql}`,
      `CREATE OR REPLACE VIEW shop.made AS ${sql}`,
      `CREATE OR REPLACE VIEW shop.made (n UInt8) AS ${sql}`,
      `CREATE OR REPLACE TABLE shop.made ENGINE = Memory AS ${sql}`,
      `INSERT INTO shop.sink ${sql}`,
      `WITH ${definition(1)} INSERT INTO shop.sink ${sql}`,
      `INSERT INTO shop.sink VALUES (${value(2)})`,
      `ALTER TABLE shop.rows UPDATE n = ${value(2)} WHERE 1`,
      `SHOW TABLES FROM shop WHERE ${value(2)}`,
    );
  return () => statement(query(pick(1, 1, 2)));
}

const everyClass = { CLICKHOUSE_MODE: 'admin', CLICKHOUSE_ALLOW_DELETE: 'true' };
// The gateway pins the last two.
const limits = { database: 'hr', max_execution_time: 2, max_threads: 1, enable_global_with_statement: 1, enable_scopes_for_with_statement: 1 };
async function opensHiddenTable(sql) {
  for (const enable_analyzer of [1, 0]) {
    const send = (text) => engine.sql(text, { ...limits, enable_analyzer }).catch(String);
    const said = await send(sql);
    const made = sql.startsWith('CREATE') && said === '' ? await send('SELECT * FROM shop.made') : '';
    if ((said + made).includes('OPENED')) return true;
  }
  return false;
}

test('no allowed statement opens the hidden table whose name it defines', async (t) => {
  const generate = generator(seeded(Number(process.env.TEST_SEED ?? 1)));
  const statements = Array.from({ length: Number(process.env.TEST_DECISIONS ?? 2000) }, generate).filter((sql) => sql.includes('pins'));
  const decisions = await check(statements, { CLICKHOUSE_DATABASE: 'hr', CLICKHOUSE_DATABASE_ALLOWLIST: 'shop', ...everyClass });
  const allowed = decisions.filter(({ decision }) => decision === 'ALLOW');
  const breaches = [];
  let savedByEdits = 0;
  for (const { sql, forward } of allowed) {
    if (await opensHiddenTable(forward)) breaches.push(forward);
    else if (savedByEdits < 5 && (await opensHiddenTable(sql))) savedByEdits++;
  }
  t.diagnostic(`${statements.length} statements, ${allowed.length} allowed and run, ${breaches.length} breaches`);
  assert.deepEqual(breaches.sort((a, b) => a.length - b.length).slice(0, 25), []);
  assert.equal(savedByEdits, 5, 'too few statements open the table as they are written');
});
