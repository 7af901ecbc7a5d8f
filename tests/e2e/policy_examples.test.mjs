// The refused and accepted examples that docs/names.md gives for names and stored code.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { root } from './support/engine.mjs';
import { check } from './support/forwarded.mjs';
import { worldPolicy } from './support/gateway.mjs';

const page = readFileSync(join(root, 'docs/names.md'), 'utf8');
const sections = page.split(/^## /m).filter((section) => /^(Where names are found|Stored code)\n/.test(section));

/** The code in the column of this heading, from every table that has one. */
function examples(heading) {
  return sections.flatMap((section) => section.match(/(^\|.*\n)+/gm)).flatMap((table) => {
    const [head, , ...rows] = table.trim().split('\n').map((row) => row.split('|').map((cell) => cell.trim()));
    const column = head.indexOf(heading);
    return column < 0 ? [] : rows.flatMap((row) => [...row[column].matchAll(/`([^`]+)`/g)].map(([, code]) => code));
  });
}

/** A whole statement around an example. */
function statement(code) {
  if (/^\w+$/.test(code)) return `CREATE FUNCTION ${code} AS x -> x + 1`;
  if (/^(x|\(\)) ->/.test(code)) return `CREATE FUNCTION g AS ${code}`;
  if (/^(TABLE|QUERY|WHERE) /.test(code)) {
    return `CREATE DICTIONARY d (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(${code})) LAYOUT(FLAT()) LIFETIME(0)`;
  }
  if (code.startsWith('DEFAULT ')) return `CREATE TABLE t (tags Array(String), c ${code}) ENGINE = Memory`;
  if (code.startsWith('WITH ')) return `${code} SELECT 1`;
  return code.startsWith('values(') ? `SELECT * FROM ${code}` : `SELECT ${code} FROM orders`;
}

for (const [heading, rules] of Object.entries({ Refused: ['unfixed-name', 'allow-list'], Accepted: ['allowed'] })) {
  test(`each example under "${heading}" is so`, async () => {
    const decisions = await check(examples(heading).map(statement), { ...worldPolicy, CLICKHOUSE_MODE: 'read-write' });
    assert.ok(decisions.length > 15);
    assert.deepEqual(decisions.filter(({ rule }) => !rules.includes(rule)).map(({ sql, reason }) => [sql, reason]), []);
  });
}
