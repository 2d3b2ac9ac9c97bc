import assert from "node:assert/strict";
import { heardByMock, mockRig } from "../support/rigs/mock";
import { throughout, until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

describe("a session in Handbell's terminal", () => {
  let world: World;
  worldPerTest([mockRig], (created) => {
    world = created;
  });

  it("rings in one of two windows, and not for a muted session, which is still marked unread", async () => {
    const [first, second] = [await world.listenForRings(), await world.listenForRings()];
    const { id } = await world.json(["start", "claude", "--detach", "--prompt", "One"]);
    await until("a ring", () => second.length > 0);
    await world.ask("mute", { id, muted: true });
    await world.ask("markRead", { id });

    await world.json(["send", id, "Two"]);

    await world.session({ id, unread: true });
    await throughout(500, () => assert.deepEqual([first.length, second.length], [0, 1]));
  });

  it("says that a screen is not understood, and types nothing into it @full", async () => {
    const { id, state, detail } = await world.json(["start", "claude", "--detach"], {
      env: { MOCK_SCREEN: "Something new" },
    });
    assert.deepEqual([state, detail], ["ready", "Handbell does not understand what its terminal shows"]);

    const { code, stderr } = await world.cli(["send", id, "Hello"]);

    assert.match(stderr, /does not understand what its terminal shows, so nothing was typed/);
    assert.deepEqual([code, heardByMock(world, "keys")], [3, []]);
  });

  it("is not told that it runs in the terminal that asked for it", async () => {
    const env = { TERM_PROGRAM: "iTerm.app", ITERM_SESSION_ID: "w0", KITTY_WINDOW_ID: "1", TMUX: "/x", MINE: "kept" };

    await world.json(["start", "claude", "--detach"], { env });

    const [{ env: given }] = heardByMock(world, "args");
    assert.deepEqual(
      Object.keys(env).filter((name) => name in given),
      ["MINE"],
    );
  });

  it("is refused on an agent that is too old, as a task is, with its version and the way to update", async () => {
    const env = { MOCK_VERSION: "2.1.138" };
    const words =
      /Claude Code 2\.1\.138, at \S+, is too old: .* 2\.1\.\d+ or later\.\s+Update it \(npm install -g @anthropic-ai/;

    for (const args of [
      ["start", "claude", "--detach"],
      ["task", "run", "Hello"],
    ]) {
      const { code, stderr } = await world.cli(args, { env });
      assert.deepEqual([code, words.test(stderr)], [3, true], stderr);
    }

    const doctor = await world.cli(["doctor"], { env });
    assert.deepEqual(
      [doctor.code, words.test(doctor.stdout), heardByMock(world, "args")],
      [1, true, []],
      doctor.stdout,
    );
    assert.match(doctor.stderr, /^Checking Handbell's hook and tools…\nChecking Claude Code, /);
  });
});
