import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { World } from "./world";

/** Options for `doctor` under which it finds only this agent, since it takes seconds to start each of the others. */
export function findingOnly(world: World, agent: string) {
  const bin = join(world.root, `only-${agent}`);
  if (!existsSync(bin)) {
    mkdirSync(bin);
    symlinkSync(join(world.tools.agentBin, agent), join(bin, agent));
  }
  return { env: { PATH: world.env.PATH.replace(world.tools.agentBin, bin) } };
}
