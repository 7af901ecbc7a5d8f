// The official conformance suite. Every scenario passes but those below, which call the suite's own fixtures.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { root, scratchFolder } from './support/engine.mjs';
import { serve } from './support/http.mjs';

/** Scenario, or scenario:check, and the fixture that it lacks. */
const inBoth = {
  'json-schema-2020-12': 'the tool json_schema_2020_12_tool',
  'prompts-get-embedded-resource': 'the prompt test_prompt_with_embedded_resource',
  'prompts-get-simple': 'the prompt test_simple_prompt',
  'prompts-get-with-args': 'the prompt test_prompt_with_arguments',
  'prompts-get-with-image': 'the prompt test_prompt_with_image',
  'resources-read-binary': 'a binary test:// resource',
  'resources-read-text': 'a text test:// resource',
  'resources-templates-read': 'a test:// resource template',
  'tools-call-audio': 'a tool that returns audio',
  'tools-call-embedded-resource': 'a tool that returns a resource',
  'tools-call-image': 'a tool that returns an image',
  'tools-call-mixed-content': 'a tool that returns text, an image and a resource',
  'tools-call-with-progress': 'a tool that reports progress',
};
const lacking = {
  '2025-11-25': {
    ...inBoth,
    'elicitation-sep1034-defaults': "a tool that elicits the suite's form with defaults",
    'elicitation-sep1330-enums': "a tool that elicits the suite's form with enums",
    'resources-subscribe': 'the resource test://watched-resource',
    'resources-unsubscribe': 'the resource test://watched-resource',
    'tools-call-elicitation': 'a tool that elicits a name',
    'tools-call-sampling': 'a tool that samples',
    'tools-call-with-logging': 'a tool that logs to the client',
  },
  '2026-07-28': {
    ...inBoth,
    'http-custom-header-server-validation': 'a tool with an x-mcp-header argument',
    'input-required-result-basic-elicitation': 'a tool that elicits a name',
    'input-required-result-basic-list-roots': 'a tool that asks for roots',
    'input-required-result-basic-sampling': 'a tool that samples',
    'input-required-result-capability-check': 'a tool that asks by capability',
    'input-required-result-missing-input-response': 'a tool that elicits a name',
    'input-required-result-multi-round': 'a tool that asks twice',
    'input-required-result-multiple-input-requests': 'a tool that asks three things at once',
    'input-required-result-non-tool-request': 'the prompt test_input_required_result_prompt',
    'input-required-result-request-state': "a tool that keeps the suite's request state",
    'input-required-result-result-type': 'a tool that elicits a name',
    'input-required-result-tampered-state': "a tool that signs the suite's request state",
    'input-required-result-validate-input': 'a tool that elicits a name',
    'server-stateless:sep-2575-missing-capability-http-400': 'the tool test_missing_capability',
    'server-stateless:sep-2575-server-rejects-undeclared-capability': 'the tool test_missing_capability',
  },
};

for (const [revision, excused] of Object.entries(lacking)) {
  test(`conformance to ${revision}`, async (t) => {
    const { url } = await serve(t, { CLICKHOUSE_MCP_AUTH_DISABLED: 'true' });
    const folder = scratchFolder();
    const suite = join(root, 'node_modules/@modelcontextprotocol/conformance/dist/index.js');
    const args = [suite, 'server', '--url', url, '--suite', 'all', '--spec-version', revision, '-o', folder];
    await once(spawn(process.execPath, args, { stdio: ['ignore', 'ignore', 'inherit'] }), 'exit');

    const failed = new Map();
    const results = readdirSync(folder);
    for (const result of results) {
      const scenario = result.match(/^server-(.*)-\d{4}-\d\d-\d\dT/)[1];
      for (const check of JSON.parse(readFileSync(join(folder, result, 'checks.json')))) {
        if (check.status !== 'FAILURE' && check.status !== 'WARNING') continue;
        failed.set(scenario in excused ? scenario : `${scenario}:${check.id}`, check.errorMessage);
      }
    }
    assert.deepEqual(
      [...failed].filter(([name]) => !(name in excused)),
      [],
    );
    assert.deepEqual([...failed.keys()].sort(), Object.keys(excused).sort());
    assert.ok(results.length > failed.size);
    const scenarios = new Set([...failed.keys()].map((name) => name.split(':')[0]));
    t.diagnostic(`${results.length - scenarios.size} of ${results.length} scenarios pass in full`);
  });
}
