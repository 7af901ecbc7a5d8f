// Whether any shape of statement costs more than its size allows. Parts of the tests' statements are repeated until
// the statement is large, so the shapes are not ones that somebody listed.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { baseEnv, program, root, scratchFolder, startEngine, userXml } from '../../../tests/e2e/support/engine.mjs';
import { cpuMs, inTurn, peakMiB, printTable } from './measure.mjs';
import { chgate, overStdio, user } from './routes.mjs';

const shapeCount = Number(process.env.GROWTH_SHAPES ?? 500);
const [small, large, huge] = [2 ** 16, 2 ** 19, 2 ** 23];
const longestPart = 14;

const policy = `
[roles.default]
mode = "admin"
allow_delete = true
databases = ["shop", "scratch", "ledger"]
deny_tables = ["shop.secret*"]

[[roles.default.tables]]
match = "shop.customers"
rows = "country = 'NO'"
mask = { email = "redact" }
`;

let seed = Number(process.env.GROWTH_SEED ?? 1);
function pick(list) {
  seed = (seed * 48271) % 2147483647;
  return list[seed % list.length];
}

function statements() {
  const lines = (path) => readFileSync(join(root, 'tests', path), 'utf8').split('\n').filter(Boolean);
  const cases = ['corpus/cases.jsonl', 'corpus/rule-cases.jsonl'].flatMap(lines).map((line) => JSON.parse(line).sql);
  const all = [...cases, ...cases.map((sql) => sql.replaceAll('orders', 'customers')), ...lines('property/grammar/samples.sql')];
  return [...new Set(all)].map((sql) => sql.match(/\s*(?:'(?:[^'\\]|\\.)*'|`[^`]*`|"[^"]*"|\w+|\S)/gs)).filter(Boolean);
}

const textOf = (tokens, { start, end }) => tokens.slice(start, end).join('');

/** The statement with each of `parts` repeated `times(part)` times. Numbered copies have names of their own. */
function grown({ tokens, parts }, times) {
  const pieces = [...tokens];
  for (const part of parts) {
    const text = `${part.separator} ${textOf(tokens, part)}`;
    const copy = (_, n) => (part.numbered ? text.replace(/\b[a-z]\w*\b(?![(.])/g, `$&${n}`) : text);
    pieces[part.end - 1] += Array.from({ length: times(part) }, copy).join('');
  }
  return pieces.join('');
}

function atSize(shape, bytes) {
  const partBytes = (part) => grown({ tokens: shape.tokens, parts: [part] }, () => 1000).length / 1000;
  return grown(shape, (part) => Math.ceil(bytes / shape.parts.length / partBytes(part)));
}

function thatParse(shapes) {
  const input = shapes.map((shape) => JSON.stringify({ sql: grown(shape, () => 2) })).join('\n');
  const output = execFileSync(program, ['check', '--jsonl', '-'], { env: baseEnv, input, encoding: 'utf8', maxBuffer: Infinity });
  const verdicts = output.trim().split('\n');
  return shapes.filter((_, i) => JSON.parse(verdicts[i]).rule !== 'syntax');
}

/** Up to three parts of one statement grow together, as one part can make each use of another dearer. */
function findShapes() {
  const all = statements();
  const shapes = [];
  while (shapes.length < shapeCount) {
    const tokens = pick(all);
    const tries = Array.from({ length: 60 }, () => {
      const start = pick([...tokens.keys()]);
      const end = 1 + pick([...tokens.keys()].slice(start, start + longestPart));
      return { tokens, parts: [{ start, end, separator: pick(['', ',', ',', ' AND', ' UNION ALL']), numbered: pick([true, false]) }] };
    });
    shapes.push(tries);
  }
  const found = Map.groupBy(thatParse(shapes.flat()), ({ tokens }) => tokens);
  return thatParse([...found].map(([tokens, each]) => ({ tokens, parts: inTurn(each, pick([0, 1, 2])).slice(0, pick([1, 2, 3])).flatMap(({ parts }) => parts) })));
}

export async function growth() {
  // ClickHouse refuses each of these statements for its length, so that none of them runs.
  const engine = await startEngine({
    users: userXml(user, { profile: user }),
    profiles: `<${user}><max_query_size>${small / 2}</max_query_size></${user}>`,
  });
  await engine.loadWorld();
  const policyFile = join(scratchFolder(), 'policy.toml');
  writeFileSync(policyFile, policy);
  const server = chgate(engine, { CLICKHOUSE_DATABASE: 'shop', CLICKHOUSE_DATABASE_ALLOWLIST: undefined, CHGATE_POLICY: policyFile });

  // In a process of its own, as a peak is of the whole process.
  async function measure(shape, sizes) {
    const gateway = await overStdio(server);
    await gateway.query(atSize(shape, small));
    const costs = [];
    for (const sql of sizes.map((bytes) => atSize(shape, bytes))) {
      const before = cpuMs(gateway.pid);
      await gateway.query(sql);
      costs.push({ ms: cpuMs(gateway.pid) - before, share: peakMiB(gateway.pid) / (64 + (20 * sql.length) / 2 ** 20) });
    }
    await gateway.stop();
    return { text: grown(shape, () => 1), costs };
  }

  const results = [];
  for (const [n, shape] of findShapes().entries()) {
    results.push(await measure(shape, n % 5 === 0 ? [large, huge] : [large]));
  }
  await engine.stop();
  const worst = (title, figure) => {
    const rows = results.map((result) => [figure(result.costs), JSON.stringify(result.text.slice(0, 200))]);
    printTable([title, `The worst of ${results.length} shapes`], rows.sort((a, b) => b[0] - a[0]).slice(0, Number(process.env.GROWTH_SHOWN ?? 3)));
  };
  worst('Peak memory, as a share of 20 times the size plus 64 MiB', (costs) => Math.max(...costs.map(({ share }) => share)));
  worst('CPU for 512 KiB, ms', (costs) => costs[0].ms);
  worst('CPU for 8 MiB, ms', (costs) => costs[1]?.ms ?? 0);
}
