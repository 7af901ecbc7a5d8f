// A dead first name server delays every lookup by seconds. That must not keep a query from being sent, or stopped.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { scratchFolder, startEngine } from './support/engine.mjs';
import { connect } from './support/gateway.mjs';
import { endless, restrictedUsers, untilRunning } from './support/upstream.mjs';

// Closing the connection does not stop this user's queries.
const engine = await startEngine(restrictedUsers({ one: '<readonly>1</readonly>' }));
after(() => engine.stop());

const slowLookup = join(scratchFolder(), 'slow_lookup.so');
execFileSync('g++', ['-shared', '-fPIC', '-x', 'c++', '-', '-o', slowLookup, '-ldl'], {
  input: `#include <dlfcn.h>
    #include <netdb.h>
    #include <unistd.h>
    int getaddrinfo(const char* host, const char* port, const addrinfo* wanted, addrinfo** found) {
      usleep(3'300'000);
      return reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"))(host, port, wanted, found);
    }`,
});

test('a lookup that outlasts the time to connect fails neither a query nor its kill', async (t) => {
  const env = { ...engine.official, CLICKHOUSE_USER: 'one', CLICKHOUSE_CONNECT_TIMEOUT: '3', LD_PRELOAD: slowLookup };
  const gateway = await connect(t, env);
  const cancel = new AbortController();
  const call = gateway.call('run_query', { query: endless('slow_lookup') }, { signal: cancel.signal });
  await untilRunning(engine, 'slow_lookup', 1);
  cancel.abort();
  await assert.rejects(call);
  await untilRunning(engine, 'slow_lookup', 0);
});
