import assert from "node:assert/strict";
import fs, { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { mock } from "node:test";
import * as fc from "fast-check";
import { agentNamed } from "../../src/agents";
import { wholeWrite } from "../../src/agents/edits";
import { inDialect } from "../../src/agents/hook-answers";
import { Holds } from "../../src/context/holds";
import { Ledger } from "../../src/context/ledger";
import { Rulebook } from "../../src/context/rules/rulebook";
import { StateFolder } from "../../src/platform/state-folder";
import { HOLD_NOTICE } from "../../src/protocol/context";
import { contextSettings } from "../../src/protocol/context-settings";
import { QuestionQueue } from "../../src/sessions/questions/queue";
import { scratchFolderPerTest } from "../support/scratch";
import { until } from "../support/until";

describe("holds", () => {
  const scratch = scratchFolderPerTest();
  const at = (path: string) => join(scratch.path, path);
  const rules = (...entries: string[]) =>
    scratch.write("AGENTS.yaml", `context:\n${entries.map((entry) => `- { ${entry} }\n`).join("")}`);
  let holds: Holds;
  let state: StateFolder;
  let settings;
  let hasWindow: boolean;
  let live: Record<string, string>;

  beforeEach(() => {
    mkdirSync(at("state"));
    [state, settings, hasWindow, live] = [
      new StateFolder(at("state")),
      contextSettings.parse({}),
      true,
      { one: "working", two: "working" },
    ];
    const directory = {
      nameOf: (session) => `Agent ${session}`,
      stateOf: (session) => live[session],
      startOf: (session) => (session === "older" ? 1 : undefined),
      askerOf: () => ({}),
    };
    const rulebook = new Rulebook(() => settings.formats);
    holds = new Holds({
      state,
      rulebook,
      directory,
      settings: () => settings,
      questions: new QuestionQueue(),
      hasPerson: () => hasWindow,
      ledger: new Ledger(state, assert.fail),
    });
    rules("content: CENTS, match: '*.ts'");
  });
  // The ledger saves in the next turn of the event loop.
  afterEach(() => new Promise((resolve) => setTimeout(resolve, 2)));

  function conversation(session: string, { agent = "claude", subagentId = undefined } = {}) {
    const writer = { agent: agentNamed(agent), session, folder: scratch.path, root: scratch.path };
    const hook = (event) => ({ writer, payload: {}, event: { sessionId: session, subagentId, ...event } });
    const printed = (answer) => {
      answer.settle?.(true);
      return inDialect(answer, writer.agent, {});
    };
    const say = (event) => printed(holds.answer(hook(event)));
    const writing = (paths: string[]) => ({ writes: paths.map((path) => wholeWrite(at(path), "new")) });
    return {
      say,
      /** The answer is made, and whether it arrives is left open. */
      offer: (event) => holds.answer(hook(event)),
      writing,
      prompt: () => say({ opensTurn: true }),
      respond: () => say({ conversation: "delivered" }),
      write: (...paths: string[]) => say(writing(paths)),
      wrote: (path: string) => say({ written: [scratch.write(path, "new")] }),
      read: (path: string) => say({ read: [scratch.write(path, "old")] }),
      review: (path: string, signal = new AbortController().signal) =>
        holds.review(hook(writing([path])), signal).then(printed),
    };
  }

  it("holds every write of a response, and passes them once the model has had the reason", () => {
    const one = conversation("one");
    for (const path of ["a.ts", "b.ts", "a.ts"])
      assert.match(one.write(path), new RegExp(`"${HOLD_NOTICE}.*CENTS.*apply the change again`));
    assert.deepEqual([one.write("a.md"), existsSync(state.file("held"))], ["", true]);
    one.respond();
    assert.deepEqual([one.write("a.ts", "c.ts"), existsSync(state.file("held"))], ["", false]);
  });

  it("never loops, even if the agent does not tell of the model's next response", () => {
    const one = conversation("one");
    const answers = Array.from({ length: 40 }, () => one.write("a.ts") !== "");
    assert.deepEqual([answers.indexOf(false), answers.lastIndexOf(true)], [24, 23]);
  });

  it("counts a rule as seen by one conversation, in one wording, until it forgets", () => {
    const one = conversation("one");
    const isHeldOnce = (who = one) => [who.write("a.ts") !== "", who.respond(), who.write("a.ts")].join() === "true,,";
    assert.ok(isHeldOnce());
    assert.ok(isHeldOnce(conversation("two")), "another session");
    assert.ok(isHeldOnce(conversation("one", { subagentId: "child" })), "a subagent");
    rules("content: EUROS, match: '*.ts'");
    one.write("a.ts");
    one.say({ conversation: "abandoned" });
    assert.ok(isHeldOnce(), "a new wording, whose first reason was never sent");
    one.say({ conversation: "forgotten" });
    assert.ok(isHeldOnce(), "after a compaction");
    one.say({ summary: "first" });
    assert.ok(isHeldOnce(), "after a summary");
    one.say({ summary: "first" });
    assert.equal(one.write("a.ts"), "");
  });

  it("adds rules to a read, and still holds a write of that same response", () => {
    const one = conversation("one");
    assert.match(one.read("a.ts"), /additionalContext.*CENTS/);
    assert.deepEqual([one.read("b.ts"), one.write("a.ts").includes("CENTS")], ["", true]);
    const two = conversation("two");
    two.read("a.ts");
    two.respond();
    assert.equal(two.write("a.ts"), "");
  });

  it("follows a write with the after rules of what it was before", () => {
    rules("content: CREATED, on: create, when: after", "content: EDITED, on: edit, when: after");
    const one = conversation("one");
    const after = () => [one.write("a.ts"), one.wrote("a.ts").match(/CREATED|EDITED/g)];
    assert.deepEqual(
      [after(), after(), after()],
      [
        ["", ["CREATED"]],
        ["", ["EDITED"]],
        ["", null],
      ],
    );
  });

  it("holds for neither a decision nor a general rule, and gives the latter anew after a compaction", () => {
    scratch.write("AGENTS.yaml", "decisions: [{ decision: A, rationale: B }]");
    scratch.write(".cursor/rules/a.mdc", "---\nalwaysApply: true\n---\nGENERAL");
    const one = conversation("one");
    assert.deepEqual([one.write("a.ts"), holds.upcoming.all], ["", []]);
    assert.deepEqual([one.prompt().includes("GENERAL"), one.prompt()], [true, ""]);
    one.say({ conversation: "forgotten" });
    assert.match(one.read("a.ts"), /GENERAL/);
  });

  it("names a rule that is too long to add to a read, and gives it whole in a hold", () => {
    const long = "x".repeat(12_000);
    rules(`content: ${long}`, "content: SHORT");
    const one = conversation("one");
    const added = one.read("a.ts");
    assert.ok(added.length < 10_000 && added.includes("SHORT") && added.includes(at("AGENTS.yaml")));
    one.respond();
    assert.ok(one.write("a.ts").includes(long));
  });

  it("leaves out an AGENTS.md that the agent has loaded itself", () => {
    scratch.write("AGENTS.md", "OURS");
    let sessions = 0;
    const told = () =>
      ["claude", "pi", "codex", "gemini"].filter((agent) => conversation(`s${sessions++}`, { agent }).prompt());
    assert.deepEqual(told(), ["gemini"]);
    scratch.write("CLAUDE.md", "Other things");
    scratch.write("AGENTS.override.md", "Other things");
    scratch.write(".gemini/settings.json", '{ "context": { "fileName": ["AGENTS.md"] } }');
    assert.deepEqual(told(), ["claude", "pi", "codex"]);
    scratch.write("CLAUDE.md", "See @AGENTS.md\n");
    assert.deepEqual(told(), ["pi", "codex"]);
  });

  it("gives a paused session its rules after the write, and remembers both beyond the hub", async () => {
    const one = conversation("one");
    holds.ledger.setPaused("one", true);
    assert.deepEqual(
      [one.write("a.ts"), one.wrote("a.ts").includes("CENTS"), conversation("two").write("b.ts") !== ""],
      ["", true, true],
    );
    assert.deepEqual(holds.ledger.givenTo("one"), [], "the model has yet to read it");
    one.respond();
    const [given] = await until("the ledger", () =>
      [new Ledger(state, assert.fail).givenTo("one")].find((some) => some.length),
    );
    assert.deepEqual([given.excerpt, given.path, given.occasion], ["CENTS", at("a.ts"), "after"]);
    assert.deepEqual([...new Ledger(state, assert.fail).paused], ["one"]);
  });

  it("gives a rule after the write whose hold was lost, and adds it once to reads that run side by side", () => {
    const [one, two] = [conversation("one"), conversation("two")];
    one.offer(one.writing(["a.ts"]));
    assert.match(one.wrote("a.ts"), /CENTS/);
    assert.match(two.offer({ read: [at("a.ts")] }).context, /CENTS/);
    assert.equal(two.read("b.ts"), "");
  });

  it("counts a rule or a warning as given exactly if it arrived, whichever answers are lost and however full the disk", () => {
    const step = fc.record({
      kind: fc.constantFrom("write", "read", "respond"),
      fate: fc.constantFrom("arrives", "lost", "never-known"),
      isDiskFull: fc.boolean(),
    });
    holds.collisions.setUnsaved({}, [at("a.ts")]);
    scratch.write("a.ts", "old");
    let sessions = 0;
    const property = fc.property(fc.array(step, { maxLength: 8 }), (steps) => {
      const session = `session-${sessions++}`;
      const one = conversation(session);
      let heard = "";
      for (const { kind, fate, isDiskFull } of steps) {
        const full = isDiskFull && mock.method(fs, "writeFileSync", () => assert.fail("ENOSPC"));
        const event = {
          write: one.writing(["a.ts"]),
          read: { read: [at("a.ts")] },
          respond: { conversation: "delivered" },
        };
        const { deny = "", context = "", settle } = one.offer(event[kind]);
        if (fate !== "never-known") settle(fate === "arrives");
        if (fate === "arrives") heard += deny + context;
        if (full) full.mock.restore();
        if (deny && fate === "arrives")
          assert.ok(!existsSync(state.file("nothing-held")), "the delivery would be missed");
      }
      one.respond();
      const { deny = "", settle } = one.offer(one.writing(["a.ts"]));
      settle(false);
      assert.notEqual(deny.includes("CENTS"), heard.includes("CENTS"));
      assert.equal(deny.includes("Stop now"), heard.includes("unsaved changes"));
      assert.equal(holds.ledger.givenTo(session).length, heard.includes("CENTS") ? 1 : 0);
    });
    fc.assert(property, { seed: 13, numRuns: 100 });
  });

  it("says nothing at all when it is off", () => {
    settings.mode = "off";
    const one = conversation("one");
    conversation("two").wrote("a.ts");
    assert.deepEqual([one.prompt(), one.read("b.ts"), one.write("a.ts"), one.wrote("a.ts")], ["", "", "", ""]);
  });

  it("shows a write until it is made or its turn is over, and a change until its session ends", () => {
    const one = conversation("one");
    one.write("c.ts");
    one.say({ lifecycle: "stop" });
    one.write("a.ts", "b.ts");
    one.wrote("a.ts");
    const later = mock.method(Date, "now", () => Number.MAX_SAFE_INTEGER);
    const shown = ["working", "ready", undefined].map((now) => {
      live.one = now;
      holds.sweep();
      return [holds.upcoming.all.map(({ path, writer }) => [path, writer]), holds.collisions.activity.changed.length];
    });
    later.mock.restore();
    assert.deepEqual(shown, [
      [[[at("b.ts"), "Agent one"]], 1],
      [[], 1],
      [[], 0],
    ]);
  });

  describe("on a collision", () => {
    it("holds once for each change by another live session that this one has not looked at", () => {
      const [one, two] = [conversation("one"), conversation("two", { agent: "pi" })];
      two.wrote("a.md");
      assert.match(one.write("a.md"), /Agent two is also at work here, and has changed a\.md/);
      assert.match(holds.collisions.activity.collisions[0].message, /Agent one .* after Agent two had changed it/);
      one.respond();
      assert.deepEqual([one.write("a.md"), two.write("a.md")], ["", ""]);
      two.wrote("a.md");
      assert.notEqual(one.write("a.md"), "");
      two.wrote("a.md");
      one.read("a.md");
      assert.equal(one.write("a.md"), "");
      two.wrote("a.md");
      live.two = undefined;
      assert.match(one.write("a.md"), /was changed\.\\n\\na\.md has changed on disk/);
    });

    it("holds for as long as changes are unsaved, and once more when they are saved", () => {
      const [one, window] = [conversation("one"), {}];
      holds.collisions.setUnsaved(window, [scratch.write("a.md", "old")]);
      assert.match(one.write("a.md"), /unsaved changes in a\.md.*ask them to save/);
      one.respond();
      holds.collisions.setUnsaved(window, [at("b.md"), at("a.md")]);
      for (let tries = 0; tries < 30; tries++) assert.match(one.write("a.md"), /unsaved changes in a\.md.*Stop now/);
      const stopped = () => holds.collisions.activity.collisions.map((collision) => collision.stopped.writer);
      assert.deepEqual(stopped(), ["Agent one"]);
      scratch.write("a.md", "MINE");
      holds.collisions.setUnsaved(window, [at("b.md")]);
      assert.deepEqual(stopped(), []);
      assert.match(one.write("a.md"), /has changed on disk/);
      assert.doesNotMatch(one.write("a.md"), /MINE/, "it has never read the file, and may not be allowed to");
      one.respond();
      assert.equal(one.write("a.md"), "");
      settings.collisions = false;
      assert.equal(one.write("b.md"), "");
    });

    it("shows a change on disk until the model has had it, within bounds", () => {
      const one = conversation("one");
      one.read("a.md");
      scratch.write("a.md", "MINE");
      assert.match(one.write("a.md"), /Read the file again.*-old.*\+MINE/);
      one.say({ conversation: "abandoned" });
      assert.match(one.write("a.md"), /\+MINE/);
      scratch.write("a.md", "LATER");
      one.respond();
      assert.match(one.write("a.md"), /-MINE.*\+LATER/);
      one.respond();
      assert.equal(one.write("a.md"), "");
      for (const [text, reason] of [
        ["x".repeat(100_000), /left out/],
        ["\0", /keep that change\.\\n\\nNow/],
        ["x".repeat(2_000_000), /keep that change\.\\n\\nNow/],
        [undefined, /deleted or moved/],
      ] as const) {
        if (text) scratch.write("a.md", text);
        else fs.rmSync(at("a.md"));
        const answer = one.write("a.md");
        assert.match(answer, reason);
        one.respond();
        assert.deepEqual([answer.length < 7000, one.write("a.md")], [true, ""]);
      }
    });

    it("tells the agent's own changes from those of others", () => {
      const [window, lines] = [{}, "a\nb\nc\nd\ne\nf\n"];
      const isHeldAfter = (story: string, index: number) => {
        const [one, name] = [conversation(`s${index}`), `${index}.md`];
        const add = (text: string) => fs.appendFileSync(at(name), text);
        const steps = {
          reads: () => one.say({ read: [at(name)] }),
          writes: () => one.say({ written: [at(name)] }),
          "reads-top": () => one.say({ printed: [at(name)], excerpt: "a\nb" }),
          "reads-end": () => one.say({ printed: [at(name)], excerpt: "e\nf\nz" }),
          "helper-reads": () => conversation(`s${index}`, { subagentId: "h" }).say({ read: [at(name)] }),
          "other-writes": () => conversation("ended").wrote(name),
          "(": () => one.say({ command: "starts" }),
          ")": () => one.say({ command: "ends" }),
          change: () => add("z\n"),
          format: () => add(";\n"),
          touch: () => scratch.write(name, lines),
          types: () => holds.collisions.setUnsaved(window, [at(name)]),
          clean: () => holds.collisions.setUnsaved(window, []),
        };
        scratch.write(name, lines);
        for (const step of story.split(" ")) steps[step]();
        return one.write(name) !== "";
      };
      const passing = [
        "reads touch",
        "reads types clean",
        "reads change reads",
        "reads change reads-end",
        "reads ( change )",
        "reads types clean ( change )",
        "writes format",
        "writes format ( change )",
        "change",
      ];
      const held = [
        "writes change",
        "reads format",
        "writes types format clean",
        "reads change reads-top",
        "reads change helper-reads",
        "reads change ( change )",
        "reads ( ) change",
        "reads ( change",
        "reads change )",
        "reads ( types change clean )",
        "reads ( types change ) clean",
        "reads ( other-writes )",
        "reads types change clean writes",
      ];
      assert.deepEqual([...passing, ...held].filter(isHeldAfter), held);
    });

    it("holds for a save that comes before the first hook of a session that is older than the hub", () => {
      const window = {};
      holds.collisions.setUnsaved(window, [scratch.write("a.md", "MINE")]);
      holds.collisions.setUnsaved(window, []);
      assert.match(conversation("older").write("a.md"), /has changed on disk/);
    });

    it("holds for what the user has saved during the session, though no hook told of a read", () => {
      const [one, window] = [conversation("one"), {}];
      const earlier = mock.method(Date, "now", () => 1);
      one.prompt();
      earlier.mock.restore();
      holds.collisions.setUnsaved(window, [scratch.write("a.md", "MINE")]);
      holds.collisions.setUnsaved(window, []);
      assert.match(one.write("a.md"), /has changed on disk/);
      one.respond();
      assert.equal(one.write("a.md"), "");
    });
  });

  describe("in review mode", () => {
    beforeEach(() => Object.assign(settings, { mode: "review", reviewSeconds: 0.01 }));

    it("refuses with no window, and the second time tells the agent to stop", () => {
      hasWindow = false;
      const one = conversation("one");
      assert.match(one.write("a.ts"), /deny.*no VS Code window.*once more/);
      assert.match(one.write("a.ts"), /deny.*no VS Code window.*Stop now/);
      assert.equal(one.write("a.md"), "");
      one.prompt();
      assert.doesNotMatch(one.write("a.ts"), /Stop now/);
    });

    it("refuses when no answer comes in time, and takes the review back", async () => {
      const one = conversation("one");
      assert.match(await one.review("a.ts"), /deny.*no answer came in time.*once more/);
      assert.match(await one.review("a.ts"), /deny.*no answer came in time.*Stop now/);
      assert.deepEqual(holds.reviews.waiting, []);
    });

    it("keeps a review that the model has left running, until the turn is really over", async () => {
      settings.reviewSeconds = 100;
      const one = conversation("one");
      const earlier = mock.method(Date, "now", () => 1);
      const review = one.review("a.ts");
      earlier.mock.restore();
      live.one = "ready";
      one.say({ outruns: "stop" });
      holds.sweep();
      await new Promise(setImmediate);
      assert.equal(holds.reviews.waiting.length, 1);
      one.say({ lifecycle: "stop" });
      holds.sweep();
      assert.match(await review, /no answer came/);
    });

    it("approves nothing over a line that was typed or saved while the review waited", async () => {
      settings.reviewSeconds = 100;
      const [one, window] = [conversation("one"), {}];
      const approve = () => holds.reviews.answer(holds.reviews.waiting[0].id, true);
      one.read("a.ts");
      const reverted = one.review("a.ts");
      holds.collisions.setUnsaved(window, [at("a.ts")]);
      assert.throws(approve, /not approved.*unsaved changes in a\.ts/);
      holds.collisions.setUnsaved(window, []);
      approve();
      assert.equal(await reverted, "");

      const saved = one.review("a.ts");
      scratch.write("a.ts", "MINE");
      assert.throws(approve, /The file changed after the write was proposed/);
      assert.match(await saved, /deny.*changed while it waited.*\+MINE/);
    });

    it("gives the rules with a rejection, allows nothing on approval, and ends when the hook has gone", async () => {
      settings.reviewSeconds = 100;
      const [one, gone] = [conversation("one"), new AbortController()];
      const answers = [one.review("a.ts"), one.review("b.ts"), one.review("c.ts", gone.signal)];
      const [first, second, third] = holds.reviews.waiting;
      holds.reviews.answer(first.id, false, "NOTE");
      holds.reviews.answer(second.id, true);
      gone.abort();
      const [rejected, approved, dropped] = await Promise.all(answers);
      assert.deepEqual([/deny.*NOTE.*CENTS/.test(rejected), approved, dropped.includes("deny")], [true, "", true]);
      assert.throws(() => holds.reviews.answer(third.id, true), /That question is over/);
    });
  });
});

describe("what a hook says of files", () => {
  const eventOf = (agent: string, hook_event_name: string, tool_name: string, tool_input: object) =>
    agentNamed(agent).hooks.read({ session_id: "s", cwd: "/p", hook_event_name, tool_name, tool_input });

  it("is the outcome of each file of a patch, where that is certain", () => {
    const lines = [
      "*** Add File: new",
      "+one",
      "*** Delete File: gone",
      "*** Update File: from",
      "*** Move to: to",
      "@@ b",
      "-a",
      "+A",
      "@@",
      " c",
      "+d",
      "*** End of File",
      "*** Update File: odd",
      "@@",
      "-z",
    ];
    const command = ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n");
    const { writes } = eventOf("codex", "PreToolUse", "apply_patch", { command });
    const outcomes = Object.fromEntries(writes.map(({ path, apply }) => [path, apply("a\nb\na\nc\n")]));
    assert.deepEqual(outcomes, {
      "/p/new": "one\n",
      "/p/gone": "",
      "/p/from": "",
      "/p/to": "a\nb\nA\nc\nd\n",
      "/p/odd": undefined,
    });
  });

  it("is the outcome of a replacement, where that is certain", () => {
    const outcome = (current: string, input: object) =>
      eventOf("claude", "PreToolUse", "Edit", { file_path: "a", new_string: "$&\n", ...input }).writes[0].apply(
        current,
      );
    assert.equal(outcome("a\r\nb", { old_string: "a\n" }), "$&\r\nb");
    assert.equal(outcome("aa", { old_string: "a", replace_all: true }), "$&\n$&\n");
    assert.equal(outcome("aa", { old_string: "a" }), undefined);
  });

  it("is that Gemini has compressed its history", () => {
    const summaryOf = (...contents: string[]) => {
      const messages = contents.map((content, index) => ({ role: index % 2 ? "model" : "user", content }));
      return agentNamed("gemini").hooks.read({
        session_id: "s",
        hook_event_name: "BeforeModel",
        llm_request: { messages },
      }).summary;
    };
    const thanks = "Got it. Thanks for the additional context!";
    assert.equal(summaryOf("Hello", "Hello."), undefined);
    assert.equal(summaryOf("First", thanks), summaryOf("First", thanks, "More"));
    assert.notEqual(summaryOf("First", thanks), summaryOf("Second", thanks));
  });

  it("is the files that Codex reads with plain commands", () => {
    const read = (command: string) => eventOf("codex", "PostToolUse", "Bash", { command }).read;
    assert.deepEqual(read(`cat 'a b' && cd src; nl -ba "c" | grep d`), ["/p/a b", "/p/src/c"]);
    assert.deepEqual(["sed -i s/a/b/ c", "cat a > b", "cat <<E\ncat a\nE", "rm a"].flatMap(read), []);
  });
});
