import assert from "node:assert/strict";
import type { World } from "./world";

/** Makes the world's project a git repository in which all is committed. */
export async function commitAll(world: World) {
  for (const args of [
    ["init", "-q", "-b", "main"],
    ["add", "."],
    ["commit", "-qm", "First"],
  ]) {
    const { code, stderr } = await world.run("git", ["-c", "user.name=U", "-c", "user.email=u@example.com", ...args]);
    assert.equal(code, 0, stderr);
  }
}

/** With one committed file. */
export function makeRepository(world: World) {
  world.write("README.md", "A project\n");
  return commitAll(world);
}
