// Audit files for tests, and the commands that read them.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import Ajv from 'ajv/dist/2020.js';

import { root, scratchFolder } from './engine.mjs';
import { run } from './gateway.mjs';

const schema = JSON.parse(readFileSync(join(root, 'audit/record.schema.json'), 'utf8'));
// The published schema leaves room for new keys. Here, a key that it does not describe is a fault.
const ajv = new Ajv({ allowUnionTypes: true });
const validate = ajv.compile({ ...schema, unevaluatedProperties: false });

export function assertValid(record) {
  assert.ok(validate(record), `${JSON.stringify(record)}: ${ajv.errorsText(validate.errors)}`);
}

export const linesOf = (file) => readFileSync(file, 'utf8').split('\n').filter(Boolean);

/** A file's records, each checked against the schema. */
export function recordsOf(file) {
  const records = linesOf(file).map((line) => JSON.parse(line));
  records.forEach(assertValid);
  return records;
}

export const isDecision = (record) => record.audit === 'clickhouse-mcp';

/** A new, keyed audit file. Spread `env` into a gateway's variables. */
export function newTrail() {
  const folder = scratchFolder();
  const file = join(folder, 'audit.log');
  /** Saves another file beside it, and returns its path. */
  function save(name, text) {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  }
  const keyFile = save('audit.key', 'a key for the tests, and no other use\n');
  const env = { CHGATE_AUDIT_FILE: file, CHGATE_AUDIT_KEY_FILE: keyFile };
  return {
    folder,
    file,
    env,
    save,
    records: () => recordsOf(file),
    verify: (...args) => run(['audit', 'verify', ...args], env),
    /** Asserts that the files verify, and returns what was printed. */
    async assertWhole(...args) {
      const { status, stdout, stderr } = await run(['audit', 'verify', ...(args.length ? args : [file])], env);
      assert.equal(status, 0, stdout + stderr);
      return stdout;
    },
  };
}

/** The JSON of `audit report` or `audit replay`. */
export async function auditJson(args, env = {}) {
  const { status, stdout, stderr } = await run(['audit', ...args, '--json'], env);
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}
