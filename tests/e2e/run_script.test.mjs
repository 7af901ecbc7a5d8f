// When tools/run builds. The checkout is a small imitation, whose ninja only leaves a note.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';

import { root, scratchFolder } from './support/engine.mjs';

function imitateCheckout() {
  const checkout = join(scratchFolder(), 'a checkout');
  const path = (name) => join(checkout, name);
  function write(name, text = '') {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), text, { mode: 0o755 });
  }
  for (const name of ['tools/run', 'tools/toolchain.sh']) cpSync(join(root, name), path(name));
  for (const name of ['CMakeLists.txt', 'environment.yml', '.toolchain/build/made-from.yml', 'build/build.ninja']) write(name);
  for (const folder of ['cmake', 'common', 'grammar', 'policy', 'audit', 'gateway', 'tools/cli']) write(`${folder}/file`);
  write('.toolchain/build/bin/ninja', '#!/bin/sh\ncat >/dev/null; echo building; [ -z "$BROKEN" ]\n');
  write('build/bin/chgate', '#!/bin/sh\nprintf "[%s]" "$@"; cat\n');

  function run(env = {}) {
    const options = { input: 'input', encoding: 'utf8', env: { PATH: process.env.PATH, CHGATE_LIBCHDB: 'set', ...env } };
    const { status, stdout, stderr } = spawnSync(path('tools/run'), ['check', 'SELECT 1'], options);
    return { status, stdout, built: stderr.includes('building') };
  }
  // File times are coarse, so an edit is dated ahead.
  const touch = (name) => utimesSync(path(name), new Date(), new Date(Date.now() + 60_000));
  return { path, write, touch, run };
}

const stdout = '[check][SELECT 1]input';

test('it builds once, and leaves stdin and stdout to the program', () => {
  const { run } = imitateCheckout();
  assert.deepEqual(run(), { status: 0, stdout, built: true });
  assert.deepEqual(run(), { status: 0, stdout, built: false });
});

test('it builds again after an edit, and runs no stale program if that fails', () => {
  const { run, touch } = imitateCheckout();
  run();
  touch('policy/file');
  assert.deepEqual(run({ BROKEN: '1' }), { status: 1, stdout: '', built: true });
  assert.deepEqual(run(), { status: 0, stdout, built: true });
});

test('it builds again when the program is gone', () => {
  const { run, path } = imitateCheckout();
  run();
  rmSync(path('build/bin/chgate'));
  assert.ok(run().built);
});

test("it passes the checkout's .env", () => {
  const { run, write, path } = imitateCheckout();
  write('.env');
  assert.equal(run().stdout, `[--env-file][${path('.env')}]${stdout}`);
});
