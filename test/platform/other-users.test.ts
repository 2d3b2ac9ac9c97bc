import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, chownSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { foldersUpFrom } from "../../src/platform/files";
import { StateFolder } from "../../src/platform/state-folder";
import { mockRig } from "../support/rigs/mock";
import { fullTierUnless } from "../support/tiers";
import { claudeRecords } from "../support/transcripts";
import { type World, worldPerTest } from "../support/world";

const IS_ROOT = process.getuid() === 0;
const NOBODY = 65534;
const TOO_LONG_FOR_A_SOCKET = "long".repeat(25);

describe("another user of the machine", () => {
  let world: World;
  worldPerTest([mockRig], (created) => {
    world = created;
    for (const folder of [world.root, world.home]) chmodSync(folder, 0o755);
  });

  /** Only root can become another user. Anyone else goes by the modes. */
  async function openToOthers(paths: string[]): Promise<string[]> {
    const allows = (path: string, bits: number) => (statSync(path).mode & bits) !== 0;
    const isReached = (path: string) => foldersUpFrom(dirname(path)).every((folder) => allows(folder, 0o011));
    if (!IS_ROOT) return paths.filter((path) => isReached(path) && allows(path, 0o066));
    const { stdout } = await world.run(world.tools.node, [join(__dirname, "stranger.cjs")], {
      input: JSON.stringify(paths),
    });
    return JSON.parse(stdout);
  }

  /** A file and a socket that anyone may use, which show that the stranger is not simply locked out of the home. */
  async function decoys() {
    const [file, socket] = [world.write(join(world.home, "public"), ""), join(world.home, "public.sock")];
    const server = createServer((client) => client.on("error", () => {})).listen(socket);
    await once(server, "listening");
    world.onDispose(() => server.close());
    for (const path of [file, socket]) chmodSync(path, 0o666);
    return [file, socket];
  }

  for (const { where, name, umask, exists } of [
    { where: "the usual state folder", name: ".handbell", umask: "022" },
    { where: "a state folder whose sockets lie elsewhere", name: TOO_LONG_FOR_A_SOCKET, umask: "000" },
    { where: "a state folder that the user made", name: "mine", umask: "022", exists: true },
  ]) {
    it(`can read and command nothing of ${where}, under umask ${umask}${fullTierUnless(!exists)}`, async () => {
      const folder = join(world.home, name);
      world.env.HANDBELL_HOME = folder;
      if (exists) mkdirSync(folder, { mode: 0o755 });
      const id = randomUUID();
      world.write(`../.claude/projects/-project/${id}.jsonl`, claudeRecords(world.project).prompt("A secret"));
      const cli = [world.tools.node, join(world.tools.dist, "cli.js")];
      for (const args of [
        ["search", "secret"],
        ["adopt", id, "--detach", "--prompt", "Another secret"],
      ]) {
        const { code, stderr } = await world.run("sh", ["-c", `umask ${umask}; exec "$@"`, "sh", ...cli, ...args]);
        assert.equal(code, 0, stderr);
      }

      const sockets = dirname(new StateFolder(folder).socket("hub"));
      world.onDispose(() => rmSync(sockets, { recursive: true }));
      const within = (top: string) => [top, ...readdirSync(top, { recursive: true }).map((one) => join(top, one))];
      const own = [...new Set([folder, sockets].flatMap(within))].filter((path) => !exists || path !== folder);
      const open = await decoys();
      assert.ok(own.includes(join(folder, "search.db")) && own.filter((path) => path.endsWith(".sock")).length >= 2);
      assert.deepEqual(await openToOthers([...own, ...open]), open);
      assert.deepEqual(await world.processes(/secret/), []);
    });
  }

  it("gains nothing by making the short socket folder first", async () => {
    const state = new StateFolder(join(world.home, TOO_LONG_FOR_A_SOCKET));
    const sockets = dirname(state.socket("hub"));
    const remove = () => rmSync(sockets, { recursive: true, force: true });
    world.onDispose(remove);
    const traps = [
      () => chmodSync(sockets, 0o777),
      () => {
        remove();
        symlinkSync(world.project, sockets);
      },
      ...(IS_ROOT ? [() => chownSync(sockets, NOBODY, NOBODY)] : []),
    ];

    for (const trap of traps) {
      remove();
      mkdirSync(sockets, { mode: 0o700 });
      trap();
      const { code, stderr } = await world.cli(["hub", "status"], { env: { HANDBELL_HOME: state.path } });
      assert.deepEqual([code, /only you can open/.test(stderr), readdirSync(sockets)], [1, true, []], stderr);
    }
  });
});
