// The packages that CPack makes of this build, unpacked elsewhere.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after, before, describe, test } from 'node:test';

import { password, program, root, scratchFolder, startEngine } from './support/engine.mjs';
import { listen, makeCertificates, startTlsProxy } from './support/upstream.mjs';

const build = dirname(dirname(program));
const dist = scratchFolder();
const installed = join(scratchFolder(), 'opt with a space');
const binary = join(installed, 'bin/chgate');
const output = (command, ...args) => execFileSync(command, args, { cwd: build, encoding: 'utf8' });
const packageOf = (ending) => join(dist, readdirSync(dist).find((name) => name.endsWith(ending)));
const searchPath = (file) => /\(R(?:UN)?PATH\).*\[(.*)\]/.exec(output('readelf', '-d', file))[1];
const lacks = (command, ...args) => spawnSync(command, args).status !== 0 && `${command} does not work here`;
const sanitized = /lib[at]san/.test(output('readelf', '-d', program)) && 'a sanitizer build is not packaged';

describe('packages', { skip: sanitized }, () => {
  before(() => {
    output('cpack', '-B', dist, '-D', 'CPACK_COMPONENTS_ALL=gateway');
    mkdirSync(installed);
    output('tar', '-xzf', packageOf('.tar.gz'), '-C', installed, '--strip-components=1');
  });

  test('the program is hardened', () => {
    const elf = output('readelf', '--wide', '--dynamic', '--segments', '--dyn-syms', binary);
    for (const sign of [/Flags:.* PIE/, /GNU_RELRO/, /Flags:.* NOW/, /GNU_STACK.* RW /, /__stack_chk_fail/]) {
      assert.match(elf, sign);
    }
    const optimized = readFileSync(join(build, 'CMakeCache.txt'), 'utf8').includes('BUILD_TYPE:STRING=Release');
    if (optimized) assert.match(elf, /__\w+_chk@/);
  });

  test('libraries come from beside the program, and never from the working folder', () => {
    assert.equal(searchPath(binary), '$ORIGIN/../lib/chgate');
    assert.ok(!searchPath(program).split(':').includes(''), searchPath(program));
  });

  test('NOTICE names every bundled library, and its licence texts are there', () => {
    const docs = join(installed, 'share/doc/chgate');
    const notice = readFileSync(join(docs, 'NOTICE'), 'utf8');
    const libraries = readdirSync(join(installed, 'lib/chgate')).map((name) => name.split('.')[0]);
    assert.ok(libraries.includes('libcrypto'));
    assert.deepEqual(libraries.filter((name) => !notice.includes(name)), []);
    const named = new Set(notice.match(/[\w.-]+\.txt/g)).difference(new Set(['licenses.txt']));
    assert.deepEqual(named, new Set(readdirSync(join(docs, 'licenses'))));
  });

  test('the .deb holds the same files under /usr', { skip: lacks('dpkg-deb', '--version') }, () => {
    const unpacked = scratchFolder();
    output('dpkg-deb', '--extract', packageOf('.deb'), unpacked);
    assert.equal(output('diff', '--recursive', join(unpacked, 'usr'), installed), '');
    assert.equal(output('dpkg-deb', '--field', packageOf('.deb'), 'Package'), 'chgate\n');
  });

  describe('with the checkout out of reach', { skip: lacks('unshare', '-rm', 'true') }, () => {
    const [trusted, other] = [makeCertificates(), makeCertificates()];
    const toolchain = realpathSync(/OPENSSLDIR: "(.*)\/ssl"/.exec(output('openssl', 'version', '-d'))[1]);
    const [systemSsl, buildersSsl] = [scratchFolder(), scratchFolder()];
    let engine;

    before(async () => {
      engine = await startEngine();
      cpSync(trusted.authority.cert, join(systemSsl, 'certs/ca-certificates.crt'));
      // Anybody may own the builder's path on another machine, so nothing there may count.
      cpSync(other.authority.cert, join(buildersSsl, 'ssl/cert.pem'));
      writeFileSync(
        join(buildersSsl, 'ssl/openssl.cnf'),
        'openssl_conf = init\n[init]\nalg_section = algorithms\n[algorithms]\ndefault_properties = provider=none\n',
      );
    });
    after(() => engine.stop());

    /** Runs the installed program in a mount namespace of its own, with no variables but `env`. */
    async function runSealed(args, env, input = '') {
      const seal = `mount --bind "$1" /etc/ssl && mount --bind "$2" "$3" && mount -t tmpfs none "$4" &&
        mkdir -p "$3" && mount --bind "$2" "$3" && shift 4 && exec /usr/bin/env -i "$@"`;
      const variables = Object.entries(env).map((pair) => pair.join('='));
      const words = ['-rm', 'sh', '-c', seal, 'sh', systemSsl, buildersSsl, toolchain, root, ...variables, binary];
      const child = spawn('unshare', [...words, ...args], { cwd: installed });
      child.stdin.on('error', () => {}).write(input);
      child.stdout.once('data', () => child.stdin.end());
      const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
      assert.equal(status, 0, stderr);
      return stdout;
    }

    async function query(url, env = {}) {
      const sql = "SELECT 6 * 7 AS answer, toDateTime(0, 'Asia/Tokyo') AS zoned";
      const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'query', arguments: { sql } } };
      const variables = { CLICKHOUSE_URL: url, CLICKHOUSE_PASSWORD: password, ...env };
      const reply = JSON.parse(await runSealed([], variables, `${JSON.stringify(call)}\n`));
      return reply.result?.content[0].text ?? reply.error.message;
    }
    const answer = /"answer":42,"zoned":"1970-01-01.09:00:00/;

    test('it serves a query', async () => assert.match(await query(engine.url), answer));

    test("over TLS, it trusts the system's authorities alone", async (t) => {
      const urlOf = async ({ server }) => `https://127.0.0.1:${(await startTlsProxy(t, engine.port, server)).port}`;
      for (const env of [{}, { MCP_CLICKHOUSE_TRUSTSTORE_DISABLE: '1' }]) {
        assert.match(await query(await urlOf(trusted), env), answer);
        assert.match(await query(await urlOf(other), env), /certificate is not trusted/);
      }
    });

    test('so does the client of the hook and the issuer', async (t) => {
      async function withHook({ server: { cert, key } }) {
        const hook = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, (request, response) =>
          request.resume().on('end', () => response.end('{"allow":true}')),
        );
        return query(engine.url, { CHGATE_HOOK_URL: `https://127.0.0.1:${await listen(t, hook)}` });
      }
      assert.match(await withHook(trusted), answer);
      assert.match(await withHook(other), /hook gave no usable answer/);
    });

    test('the engine is found once its part is installed', async () => {
      output('cmake', '--install', build, '--component', 'engine', '--prefix', installed);
      assert.match(await runSealed(['demo'], {}), /SELECT/);
      assert.match(readFileSync(join(installed, 'share/doc/chgate-engine/licenses.txt'), 'utf8'), /^==== zstd/m);
    });
  });
});
