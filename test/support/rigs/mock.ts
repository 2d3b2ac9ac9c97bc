import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { World } from "../world";
import { claudeRig } from "./claude";
import type { Rig } from "./rig";

/** `mock-claude.cjs` in Claude Code's place, for what is the same for every agent. It needs nothing installed. */
export const mockRig: Rig = {
  ...claudeRig,
  isMock: true,
  configure(options) {
    const folder = join(options.home, "..", "mock");
    mkdirSync(folder, { recursive: true });
    symlinkSync(join(__dirname, "../mock-claude.cjs"), join(folder, "claude"));
    return { ...claudeRig.configure(options), MOCK_LOG: join(folder, "log") };
  },
};

/** What the mock has been given, of one kind: its `args`, each `prompt`, or `keys`. */
export function heardByMock(world: World, kind: "args" | "prompt" | "keys") {
  const entries = (world.read(world.env.MOCK_LOG)?.match(/.+/g) ?? []).map((line) => JSON.parse(line));
  return entries.filter((entry) => kind in entry);
}
