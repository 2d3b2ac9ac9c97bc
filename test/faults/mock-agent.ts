import { chmodSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../../src/platform/text";
import type { World } from "../support/world";

/** Puts `mock-claude.cjs` in Claude Code's place, and gives a way to read what it has logged. */
export function installMockClaude(world: World) {
  const command = [world.tools.node, join(__dirname, "mock-claude.cjs")].map(shellQuote).join(" ");
  const program = world.write(join(world.root, "mock"), `#!/bin/sh\nexec ${command} "$@"\n`);
  chmodSync(program, 0o755);
  const log = join(world.root, "mock.log");
  Object.assign(world.env, { HANDBELL_CLAUDE_BIN: program, MOCK_LOG: log });
  return () =>
    world
      .read(log)
      .match(/.+/g)
      .map((line) => JSON.parse(line));
}
