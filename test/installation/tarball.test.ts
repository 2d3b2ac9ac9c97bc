import assert from "node:assert/strict";
import { cpSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { claudeRig } from "../support/rigs/claude";
import { PROJECT } from "../support/tools";
import { type World, worldPerTest } from "../support/world";

const SOURCES = ["src", "scripts", "esbuild.mjs", "package.json", "tsconfig.json", ".npmignore", "LICENSE"];

describe("the tarball of npm pack", () => {
  let world: World;
  worldPerTest([claudeRig], (created) => {
    world = created;
  });

  const succeed = async (program: string, args: string[], options = {}) => {
    const { code, stdout, stderr } = await world.run(program, args, options);
    assert.equal(code, 0, stdout + stderr);
    return stdout;
  };

  it("installs with no network, and starts an agent in a terminal", async () => {
    // Packing builds, which must not touch the dist/ that other tests are running.
    const [checkout, prefix] = [join(world.root, "checkout"), join(world.root, "prefix")];
    for (const name of SOURCES) cpSync(join(PROJECT, name), join(checkout, name), { recursive: true });
    symlinkSync(join(PROJECT, "node_modules"), join(checkout, "node_modules"));
    const PATH = [dirname(process.execPath), world.env.PATH].join(delimiter);
    const env = { PATH, npm_config_offline: "true", npm_config_update_notifier: "false" };
    await succeed("npm", ["pack", "--pack-destination", world.project], { cwd: checkout, env });
    rmSync(checkout, { recursive: true });

    await succeed("npm", ["install", "--global", "--prefix", prefix, `./${readdirSync(world.project)[0]}`], { env });

    const started = await succeed(join(prefix, "bin/handbell"), ["start", "claude", "--detach", "--json"]);
    await world.screenShows(JSON.parse(started).id, "❯");
    assert.deepEqual(
      readdirSync(join(prefix, "lib/node_modules/handbell/dist/node_modules/node-pty/prebuilds")),
      ["darwin", "linux", "win32"].flatMap((system) => [`${system}-arm64`, `${system}-x64`]),
    );
  });
});
