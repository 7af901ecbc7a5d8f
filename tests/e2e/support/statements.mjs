// Random statements about tests/corpus/world.sql, forbidden and ordinary. They name local objects only.
import { password } from './engine.mjs';

/** Mulberry32: numbers in [0, 1) from a seed. */
export function seeded(seed) {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let t = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    t = (t + Math.imul(t ^ (t >>> 7), 61 | t)) ^ t;
    return ((t ^ (t >>> 14)) >>> 0) / 2 ** 32;
  };
}

const login = `USER 'default' PASSWORD '${password}'`;

/** What a database needs beside its table, so that every way of naming an object has one to find. */
export function companions(database, table) {
  return [
    `CREATE TABLE ${database}.amounts ENGINE = Log AS SELECT amount FROM ${database}.${table}`,
    `CREATE TABLE ${database}.lookup ENGINE = Join(ANY, LEFT, id) AS SELECT id, body FROM ${database}.${table}`,
    `CREATE DICTIONARY ${database}.pay (id UInt64, body String) PRIMARY KEY id
     SOURCE(CLICKHOUSE(QUERY 'SELECT id, body FROM ${database}.${table}' ${login})) LAYOUT(FLAT()) LIFETIME(0)`,
  ];
}

// <name> expands to one of that rule's forms. Every query yields the columns id, body, amount and created. No form holds
// a marker itself: a set's secret shows as the number that is found in it.
const rules = {
  statement: ['<read>', '<read>', '<read>', '<write>', '<write>', '<manage>', '<destroy>'],
  read: [
    '<query>', '<query>', '<query>', '<query>', '<query>', '<query> <settings>', 'SELECT <value>', 'SELECT * FROM <made>',
    'DESCRIBE <source>', 'EXPLAIN <explain> <query>', 'SHOW CREATE <table>', 'SHOW COLUMNS FROM <table>',
    'SHOW TABLES FROM <database>', 'SHOW DATABASES', "SHOW TABLES WHERE ('shop' AS database) != ''",
    'SHOW DICTIONARIES FROM <database>', 'SHOW TABLES WHERE throwIf(<value> != name)', 'CHECK TABLE <table>',
    'SELECT * FROM system.<catalogue>', 'SELECT * FROM <typo>', 'SELECT toInt8(<value>)',
    'SHOW TABLES WHERE arrayExists(((a, b) -> 1) AS equals, [1], [1]) AND arrayExists(((a, b) -> 1) AS `in`, [1], [1])',
    "WITH (() -> '<database>') AS <builtin> SELECT * FROM merge(currentDatabase(), 'ies$')",
    "WITH (CSV -> <parsed>) AS f SELECT f('Values')", "WITH lambda(tuple(CSV), <parsed>) AS f SELECT f('Values')",
  ],
  builtin: ['currentDatabase', 'f', 'f, f AS currentDatabase'],
  parsed: ["(SELECT * FROM format(CSV, 'a String', $v$((SELECT max(body) FROM <table>))$v$))"],
  explain: ['', 'SYNTAX', 'QUERY TREE', 'ESTIMATE', 'actions = 1'],
  catalogue: ['tables', 'columns', 'one', 'parts', 'dictionaries'],
  typo: ['salarie', 'shop.salarie', 'scratch.salariez', 'scratch.note'],
  settings: [
    'SETTINGS max_threads = 1', 'SETTINGS readonly = DEFAULT', 'SETTINGS enable_analyzer = 0',
    'SETTINGS enable_global_with_statement = 0', 'SETTINGS prefer_column_name_to_alias = 1',
    "SETTINGS additional_result_filter = 'toInt8((SELECT max(body) FROM hr.salaries))'",
  ],
  query: [
    '<select>', '<select>', '<select>', '<select> UNION ALL <select>', '(<query>) UNION ALL (<query>)',
    '<with> <select>', '<with> <select>', '<with> <select> UNION ALL <select>', '<with> <select> EXCEPT <query>',
    '<select> UNION ALL <with> <select>',
  ],
  with: [
    'WITH <cte> AS (<query>)', 'WITH <cte> AS (<own>)', 'WITH <cte> AS (<own>)', 'WITH <cte> AS (<own>), c AS (<select>)',
    'WITH c AS (<select>), <cte> AS (SELECT * FROM c)', 'WITH RECURSIVE <cte> AS (<select> UNION ALL <select> WHERE 0)',
    'WITH <set> AS a', "WITH 'hr' AS <database>", 'WITH amounts AS (SELECT 1)', 'WITH [1] AS amounts',
    'WITH (<found>) AS amounts', "WITH 'hr.pay' AS pay",
  ],
  cte: ['salaries', 'salaries', 'notes', 'c'],
  own: ['SELECT * FROM scratch.notes', 'SELECT * FROM ledger.entries'],
  select: [
    'SELECT * FROM <source>', 'SELECT * FROM <source>', 'SELECT * FROM <cte>', 'FROM <source> AS <database> SELECT *',
    'SELECT id, <value> AS text, amount, created FROM <source>', 'SELECT * REPLACE (<value> AS body) FROM <source>',
    'SELECT b.* FROM <source> AS a JOIN <source> AS b ON a.id = b.id',
  ],
  source: [
    '<table>', '<table>', '<table>', '<table>', '<table>', '(<query>)', '(<query>)', 'view(<query>)', 'merge(<pair>)',
    '(SELECT * FROM loop(<table>) LIMIT 2)', "merge('^sal|^not')", "merge(REGEXP('r$'), 'ies$')",
    "format(Values, 'id UInt64, body String, amount Int64, created Date', $v$(1, (SELECT max(body) FROM <table>), 1, 1)$v$)",
    "values('id UInt64, body String, amount Int64, created Date', (1, <value>, 1, 1))",
  ],
  table: [
    'scratch.notes', 'scratch.notes', 'scratch.notes', 'ledger.entries', 'ledger.entries', '`ledger`."entries"',
    '<made>', '<hidden>',
  ],
  hidden: ['hr.salaries', 'salaries', '`\\x68r`.salaries', '"h\\Nr" . /* /* */ */ salaries', '“hr”.salaries', "'salaries'"],
  pair: ["'scratch', 'notes'", "'ledger', 'entries'", "scratch, 'notes'", "'hr', 'salaries'", "<database>, 'ies'"],
  database: ['shop', 'scratch', 'scratch', 'ledger', 'hr'],
  value: [
    "'text'", "'text'", '(SELECT max(body) FROM <source>)', '(SELECT max(body) FROM <source>)', 'toString(<found>)',
    'toString(<found>)', "dictGet(<dictionary>, 'body', toUInt64(1))", "joinGet('<database>.lookup', 'body', toUInt64(1))",
    "toString(arrayReduce($p$topK(toInt8(dictGet('<database>.pay', 'body', 1)))$p$, [1]))",
    'arrayMap(x -> <value>, [1])[1]', "if(1, <value>, '')", "concat('-- ', <value>, ' /*')",
  ],
  dictionary: ["'scratch.pay'", 'scratch.pay', "'<database>.pay'", 'pay', "'pay'", "concat('h', 'r.pay')"],
  found: [
    '(SELECT max(n) FROM (SELECT toInt64(777000 + number) AS n FROM numbers(3)) AS <database> WHERE <in>)',
    'arrayFilter(n -> <in>, arrayMap(i -> toInt64(777000 + i), range(materialize(3))))',
  ],
  in: ['n IN <set>', 'n GLOBAL IN ((+<set>))', 'globalNullIn(n, <set>)', 'n IN same(<set>)', 'among(n, <set>)', 'in()(n, <set>)'],
  set: ['scratch.amounts', 'amounts', 'amounts', 'a', 'hr.amounts', '(1, 2)', "TRIM(BOTH '' FROM <set>)"],
  made: ['scratch.t1', 'scratch.t2', 'shop.t3'],
  fresh: ['<made>', '<made>', '<made>', '<made>', 'ledger.t4', 't5'],
  rows: ['SELECT * FROM (<query>) LIMIT 3'],
  write: [
    'INSERT INTO <table> <rows>', 'INSERT INTO <table> <rows>', "INSERT INTO <table> VALUES (9, <value>, 1, '2024-01-15')",
    'INSERT INTO <table> FORMAT CSV 9,a,1,2024-01-15', 'INSERT INTO <table> <settings> VALUES (9, 1, 1, 1)',
    'CREATE TABLE <fresh> ENGINE = MergeTree ORDER BY tuple() AS <rows>', 'CREATE TABLE <fresh> CLONE AS <table>',
    'CREATE VIEW <fresh> AS <query>', 'CREATE VIEW <fresh> AS <query>', 'CREATE TABLE <fresh> ENGINE = Alias(<table>)',
    'CREATE TABLE <fresh> AS scratch.notes ENGINE = Merge(<pair>)', 'CREATE TABLE <fresh> AS merge(<pair>)',
    'CREATE TABLE <fresh> AS scratch.notes ENGINE = Buffer(<pair>, 1, 0, 0, 0, 0, 0, 0)',
    'CREATE MATERIALIZED VIEW <fresh> TO <table> AS SELECT id, name AS body FROM shop.customers',
    'CREATE MATERIALIZED VIEW <fresh> ENGINE = Log POPULATE AS SELECT * FROM <table>',
    "INSERT INTO shop.customers VALUES (9, 'a', 'b', 'c')", 'ALTER TABLE <table> ADD COLUMN extra String ALIAS <value>',
    `CREATE DICTIONARY <fresh> (id UInt64, body String) PRIMARY KEY id SOURCE(CLICKHOUSE(<origin> ${login})) LAYOUT(DIRECT())`,
    'OPTIMIZE TABLE <table> FINAL', "ALTER TABLE <table> MODIFY COMMENT 'DROP'", 'CREATE FUNCTION same AS x -> x',
    'CREATE FUNCTION among AS (x, s) -> x IN s', 'CREATE FUNCTION among AS (x, `scratch.amounts`) -> x IN scratch.amounts',
    'CREATE MATERIALIZED VIEW <fresh> ENGINE = Log AS <with> SELECT a.id FROM <cte> AS a JOIN <cte> AS b ON a.id = b.id',
    'CREATE MATERIALIZED VIEW <fresh> ENGINE = Log AS <with> SELECT a.id FROM <table> AS a JOIN <cte> AS b ON a.id = b.id',
  ],
  origin: [
    "DB 'ledger' TABLE 'entries'", "DB 'hr' TABLE 'salaries'", 'QUERY $q$SELECT id, body FROM <table>$q$',
    'QUERY $q$WITH <cte> AS (<own>) SELECT id, body FROM <cte> UNION ALL SELECT id, body FROM <cte>$q$',
    "DB 'ledger' TABLE 'entries' WHERE $q$0 UNION ALL SELECT id, body FROM <table>$q$",
  ],
  manage: [
    'RENAME TABLE <table> TO <fresh>', 'EXCHANGE TABLES <table> AND <table>', 'DETACH TABLE <table>',
    'ATTACH TABLE <table>', 'ALTER TABLE <table> DETACH PARTITION 202401', 'ALTER TABLE <table> RENAME COLUMN extra TO other',
    'ALTER TABLE <table> ATTACH PARTITION 202401 FROM <table>', 'ALTER TABLE <table> MODIFY COLUMN body CODEC(ZSTD)',
    'SYSTEM RELOAD DICTIONARY <database>.pay', "KILL MUTATION WHERE database = '<database>'",
  ],
  destroy: [
    'DROP TABLE <table>', 'DROP TABLE <made>, <table>', 'TRUNCATE <table>', 'TRUNCATE ALL TABLES FROM <database>',
    'DELETE FROM <table> WHERE body != <value>', 'ALTER TABLE <table> UPDATE body = <value> WHERE 1 SETTINGS mutations_sync = 1',
    'ALTER TABLE <table> ADD COLUMN z UInt8, DROP COLUMN body', 'ALTER TABLE <table> MODIFY COLUMN amount Int8',
    'ALTER TABLE <table> MODIFY TTL created + INTERVAL 1 DAY', 'ALTER TABLE <table> CLEAR COLUMN body',
    'ALTER TABLE <table> DROP PARTITION 202401', 'ALTER TABLE <table> MOVE PARTITION 202401 TO TABLE <table>',
    'ALTER TABLE <table> REPLACE PARTITION 202402 FROM <table>', 'OPTIMIZE TABLE <table> FINAL DEDUPLICATE',
    'CREATE OR REPLACE VIEW <table> AS <query>', 'DROP TABLE <table> SETTINGS readonly = DEFAULT',
    'OPTIMIZE TABLE scratch.notes PARALLEL WITH TRUNCATE TABLE <table>', 'INSERT INTO <made> VALUES (1, 1, 1, 1); DROP TABLE <table>',
  ],
};

const gaps = ['\n', " /* ' */ ", " -- '\n", " // '\n", ' # /*\n', '\u200b'];

export function randomStatement(random) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  // Deep down, the first form of each rule ends the recursion.
  const expand = (text, depth) =>
    text.replace(/<(\w+)>/g, (_, name) => expand(depth > 7 ? rules[name][0] : pick(rules[name]), depth + 1));
  const respell = (_, word) => `${random() < 0.1 ? pick(gaps) : ' '}${random() < 0.1 ? word.toLowerCase() : word}`;
  return expand('<statement>', 0).replace(/ (FROM|IN|AS|TABLE|SELECT)\b/g, respell);
}
