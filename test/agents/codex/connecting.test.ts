import assert from "node:assert/strict";
import { chmodSync, existsSync, lstatSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { hookGroup, trustIn } from "../../../src/agents/codex/hook-set";
import { findingOnly } from "../../support/doctor";
import { codexRig as rig } from "../../support/rigs/codex";
import { type World, worldPerTest } from "../../support/world";

describe("codex: the user's config.toml", () => {
  let world: World;
  let path: string;
  let plain: string;
  worldPerTest([rig], (created) => {
    world = created;
    path = join(world.home, ".codex", "config.toml");
    plain = world.read(path);
  });

  const checks = async () => {
    const { stdout } = await world.cli(["--json", "doctor"], findingOnly(world, "codex"));
    return JSON.parse(stdout).find(({ agent }) => agent === "codex").checks;
  };
  const problems = async () => (await checks()).filter(({ status }) => status === "problem");

  const commented = () =>
    `# Mine.\nnote = """\n[plugins."not a table"]\n"""\nsince = 2026-01-02 # why\n${plain}\n# The end.`;
  for (const [kind, saved] of Object.entries({
    "with a byte order mark and CRLF": () => `\uFEFF${commented()}\n\n`.replaceAll("\n", "\r\n"),
    "with comments @full": commented,
    "with empty tables @full": () => `${plain}\n[hooks]\n[plugins]\n`,
    "that is empty @full": () => "",
  })) {
    it(`has Codex trust the hooks, and keeps every byte of a file ${kind}`, async () => {
      const original = saved();
      world.write(path, original);
      await world.json(["connect", "codex"]);
      assert.ok(world.read(path).startsWith(original));
      assert.ok((await checks()).some(({ finding }) => /loads and trusts/.test(finding)));
      await world.json(["disconnect", "codex"]);
      assert.equal(world.read(path), original);
    });
  }

  it("keeps a symlink and the file's mode", async () => {
    const target = join(world.home, "dotfile.toml");
    renameSync(path, target);
    chmodSync(target, 0o640);
    symlinkSync(target, path);

    await world.json(["connect", "codex"]);
    assert.match(world.read(target), /handbell@handbell/);
    await world.json(["disconnect", "codex"]);

    assert.deepEqual(
      [lstatSync(path).isSymbolicLink(), statSync(target).mode & 0o777, world.read(target)],
      [true, 0o640, plain],
    );
  });

  it("refuses a file that does not parse or cannot be added to, and changes nothing", async () => {
    for (const [text, reason] of [
      ['model = "a"\nmodel = = "b"\n', /config\.toml cannot be read at line 2/],
      ['plugins = { "other@shop" = { enabled = true } }\n', /cannot edit safely/],
    ] as const) {
      world.write(path, text);
      const { code, stdout, stderr } = await world.cli(["connect", "codex"]);
      assert.notEqual(code, 0);
      assert.match(stdout + stderr, reason);
      assert.deepEqual([world.read(path), existsSync(join(world.home, ".codex", "plugins"))], [text, false]);
    }
  });

  it("connects a Codex that is installed later @full", async () => {
    rmSync(join(world.home, ".codex"), { recursive: true });
    const withoutCodex = { env: { PATH: "/nowhere" } };
    await world.json(["connect", "codex"], withoutCodex);
    assert.ok((await checks()).some(({ finding }) => /loads and trusts/.test(finding)));
    await world.json(["disconnect", "codex"], withoutCodex);
    assert.equal(world.read(path), undefined);
  });

  it("leaves what the user and Codex have added since, with the user's hooks still trusted @full", async () => {
    await world.json(["connect", "codex"]);
    const log = join(world.root, "stops");
    world.write(
      path,
      `${world.read(path)}\n# My hook.\n[[hooks.Stop]]\nhooks = [{ type = "command", command = "echo stop >>${log}" }]\n`,
    );
    const terminal = world.terminal("codex", rig.outsideArguments);
    await terminal.shows("1 hook is new or changed");
    await terminal.tap("\x1b[B");
    await terminal.tap("\r");
    await terminal.shows(rig.readyText);
    terminal.close();
    assert.deepEqual((await world.json(["connect", "codex"]))[0].changed, []);

    await world.json(["disconnect", "codex"]);

    assert.ok(world.read(path).startsWith(plain));
    assert.match(world.read(path), /# My hook\./);
    assert.doesNotMatch(world.read(path).replaceAll(world.root, ""), /handbell/i);
    await world.runOutside("Say anything");
    assert.equal(world.read(log), "stop\n");
  });

  it("runs the user's own hooks and plugins in a session that Handbell starts", async () => {
    const log = join(world.root, "stops");
    const [own, plugins] = ["own", "plugin's"].map((whose) => ({ Stop: [hookGroup(`echo "${whose}" >>${log}`)] }));
    const plugin = join(world.home, ".codex/plugins/cache/shop/other/local");
    world.write(join(plugin, ".codex-plugin/plugin.json"), '{ "name": "other" }');
    world.write(join(plugin, "hooks/hooks.json"), JSON.stringify({ hooks: plugins }));
    const state = { ...trustIn(own, path), ...trustIn(plugins, "other@shop:hooks/hooks.json") };
    world.write(
      path,
      `${plain}\n${stringify({ hooks: { ...own, state }, plugins: { "other@shop": { enabled: true } } })}`,
    );
    await world.json(["connect", "codex"]);

    const { id } = await world.json(["start", "codex", "--detach", "--prompt", "Say anything"]);

    await world.screenShows(id, "Worked for");
    assert.deepEqual(world.read(log).trim().split("\n").sort(), ["own", "plugin's"]);
  });

  it("says in doctor what keeps a hook from running, and leaves off one that the user turned off @full", async () => {
    await world.json(["connect", "codex"]);
    const connected = world.read(path);
    assert.deepEqual(await problems(), []);

    world.write(path, connected.replace(/:permission_request:0:0"\]\n/, "$&enabled = false\n"));
    await world.json(["connect", "codex"]);
    assert.match((await problems())[0].finding, /hooks for permission_request,/);

    world.write(path, `${connected}\n[features]\nhooks = false\n`);
    assert.match((await problems())[0].finding, /any of Handbell's hooks/);

    world.write(path, "[broken");
    assert.match((await problems())[0].finding, /cannot be read at line 1/);
  });
});
