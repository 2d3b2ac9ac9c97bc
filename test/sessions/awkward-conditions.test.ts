import assert from "node:assert/strict";
import { appendFileSync, lstatSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { heardByMock, mockRig } from "../support/rigs/mock";
import { claudeRecords } from "../support/transcripts";
import { throughout } from "../support/until";
import { type World, worldPerTest } from "../support/world";

const MEGABYTE = 1024 * 1024;

describe("sessions in awkward conditions", () => {
  let world: World;
  worldPerTest([mockRig], (created) => {
    world = created;
  });
  const line = (record) => `${JSON.stringify(record)}\n`;
  const transcript = (id: string, text: string) =>
    world.write(join(world.home, `.claude/projects/-project/${id}.jsonl`), text);
  const titles = async () => (await world.json(["sessions"])).map(({ title }) => title).sort();

  it("lists every agent's sessions beside one whose first line is long", async () => {
    transcript("long", claudeRecords(world.project).prompt(`Long${" ".repeat(1.3 * MEGABYTE)}`));
    const at = (type, payload) => line({ timestamp: "2026-01-01T00:00:00Z", type, payload });
    world.write(
      join(world.home, ".codex/sessions/2026/01/01/rollout-short.jsonl"),
      at("session_meta", { id: "short", cwd: world.project }) +
        at("event_msg", { type: "user_message", message: "Short" }),
    );

    assert.deepEqual(await titles(), ["Long", "Short"]);
  });

  it("does not read the history again to refresh, to follow an append, or after a restart", async () => {
    const history = claudeRecords(world.project).prompt("Hello") + line({ text: "x".repeat(10_000) }).repeat(200);
    const paths = Array.from({ length: 20 }, (_, id) => transcript(`session-${id}`, history));
    /** Searching waits until every transcript has been read to its end. */
    const bytesRead = async () => {
      await world.json(["search", "hello"]);
      const { pid } = await world.json(["hub", "status"]);
      return Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, "utf8"))[1]);
    };
    const whole = history.length * paths.length;
    assert.ok((await bytesRead()) > whole);
    await world.json(["hub", "stop"]);

    await world.sessions();
    for (const path of paths) appendFileSync(path, line({ type: "custom-title", customTitle: "Renamed" }));
    await world.sessions();

    assert.deepEqual(await titles(), Array(20).fill("Renamed"));
    const again = await bytesRead();
    assert.ok(again < whole / 2, `${again} bytes were read of ${whole}`);
  });

  it("resumes in the folder where a session began, not where it went", async () => {
    const folders = [world.project, join(world.project, "sub")];
    mkdirSync(folders[1]);
    transcript("session-that-moved", folders.map((folder) => claudeRecords(folder).prompt("Hello")).join(""));

    await world.json(["adopt", "session-that-moved", "--detach"], { cwd: folders[1] });

    assert.partialDeepStrictEqual(heardByMock(world, "args"), [
      { cwd: world.project, args: ["--resume=session-that-moved"] },
    ]);
  });

  it("calls a long prompt sent only once an agent that reads late has all of it", async () => {
    const deaf = world.write("deaf", "");
    const { id } = await world.json(["start", "claude", "--detach"], { env: { MOCK_DEAF: deaf } });
    const prompt = "Nine kilobytes, é日本. ".repeat(350).trim();
    let isSent = false;

    const sending = world.ask("send", { id, text: prompt }).then(() => {
      isSent = true;
    });
    await throughout(500, () => assert.equal(isSent, false));
    rmSync(deaf);
    await sending;

    assert.deepEqual(heardByMock(world, "prompt"), [{ prompt }]);
  });

  it("connects without touching settings that are linked, do not parse, or hold another tool's hook", async () => {
    const text = '{"permissions": {"deny": ["Bash"]}, "hooks": {"SessionStart": [{"command": "mine"}]},}';
    const dotfile = world.write("dotfile.json", text);
    const folders = { claude: ".claude", pi: ".pi/agent", gemini: ".gemini" };
    for (const [agent, folder] of Object.entries(folders)) {
      const settings = join(world.home, folder, "settings.json");
      mkdirSync(dirname(settings), { recursive: true });
      rmSync(settings, { force: true });
      symlinkSync(dotfile, settings);

      assert.equal((await world.json(["connect", agent]))[0].connected, true);

      assert.deepEqual([lstatSync(settings).isSymbolicLink(), world.read(settings)], [true, text], agent);
    }
  });

  it("installs no hook that runs a model's words when an old agent ignores all but its command", async () => {
    await world.json(["connect"]);
    const plugins = [
      ".claude/skills/handbell",
      ".gemini/extensions/handbell",
      ".codex/plugins/cache/handbell/handbell/local",
    ];
    const commands = plugins
      .flatMap((plugin) =>
        Object.values(JSON.parse(world.read(join(world.home, plugin, "hooks/hooks.json"))).hooks).flat(),
      )
      .flatMap(({ hooks }) => hooks.map(({ command }) => command));
    const input = JSON.stringify({
      last_assistant_message: "You could run `touch from-answer` or $(touch from-answer)",
    });

    for (const command of new Set(commands))
      assert.equal((await world.run("/bin/sh", ["-c", command], { input })).code, 0);

    assert.deepEqual([commands.length > 20, world.read("from-answer")], [true, undefined]);
  });

  it("hooks no tool that needs none, and starts no login shell for a hook", async () => {
    const profile = `echo ran >>${join(world.project, "profile")}\n`;
    for (const name of [".profile", ".bash_profile", ".bashrc"]) world.write(join(world.home, name), profile);
    await world.json(["hub", "status"]);

    for (const [agent, plugin, events, tool] of [
      ["claude", ".claude/skills", ["PreToolUse", "PostToolUse"], "Grep"],
      ["gemini", ".gemini/extensions", ["BeforeTool", "AfterTool"], "grep_search"],
    ] as const) {
      await world.json(["connect", agent]);
      const { hooks } = JSON.parse(world.read(join(world.home, plugin, "handbell/hooks/hooks.json")));
      for (const {
        matcher = "",
        hooks: [{ command, args }],
      } of events.flatMap((event) => hooks[event])) {
        assert.doesNotMatch(tool, new RegExp(matcher));
        const { code } = await (args ? world.run(command, args) : world.run("/bin/sh", ["-c", command]));
        assert.equal(code, 0);
      }
    }

    assert.equal(world.read("profile"), undefined);
  });
});
