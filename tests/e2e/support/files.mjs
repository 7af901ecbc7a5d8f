import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { scratchFolder } from './engine.mjs';

/** The path of a new file that holds `text`, and is removed when the test process ends. */
export function fileWith(text, name = 'file') {
  const path = join(scratchFolder(), name);
  writeFileSync(path, text);
  return path;
}
