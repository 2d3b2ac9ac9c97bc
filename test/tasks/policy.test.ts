import assert from "node:assert/strict";
import { existsSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { DECISIONS, TOOLS } from "../../src/protocol/policy";
import { decide, isReadOnly, permissionsOf } from "../../src/tasks/policy/policy";
import { allowableOf, anchoredAt, widened } from "../../src/tasks/policy/policy-changes";
import { parseDefinition } from "../../src/tasks/subagents/definition";
import { policyOf } from "../../src/tasks/subagents/subagents";
import { scratchFolderPerTest } from "../support/scratch";

const definitionOf = (frontMatter: string) =>
  parseDefinition(`---\n${frontMatter}\n---\n`, { scope: "user", source: "/a.md" });
const policyFrom = (frontMatter: string, ceiling?: string) =>
  policyOf(
    { ...definitionOf(frontMatter), ceiling: ceiling === undefined ? undefined : definitionOf(ceiling) },
    ({ maxDepth = 1 }) => maxDepth > 1,
  );

describe("a tool policy", () => {
  const scratch = scratchFolderPerTest();
  const verdict = (frontMatter, tool, subject?, ceiling?) =>
    decide(policyFrom(frontMatter, ceiling), { tool, subject }, scratch.path);

  const ONLY_RG = 'tools: {bash: {"rg *": allow}}';
  const ALL_BUT_RM = 'tools: {bash: {"*": allow, "rm *": deny}}';
  for (const [policy, decision, lines] of [
    [
      ONLY_RG,
      "allow",
      [
        "rg a",
        "rg",
        "rg 'a; rm x' src/*.ts",
        'rg "$HOME"',
        "rg a | rg b && rg c",
        "rg a 2>/dev/null",
        "rg a 2>&1",
        "rg $(rg -l a)",
      ],
    ],
    [
      ONLY_RG,
      "deny",
      [
        "rm x",
        "rg a; rm x",
        "rg a\nrm x",
        "rg a & rm x",
        "rg $(rm x)",
        "rg `rm x`",
        'rg "$(rm x)"',
        "rg <(rm x)",
        "rg a > x",
        "rg a >> x",
        "rg a &> x",
      ],
    ],
    [
      ONLY_RG,
      "deny",
      [
        "rg a | tee x",
        "PATH=. rg a",
        "./rg a",
        "rgx a",
        "$RG a",
        "rg() { rg; }; rg a",
        "rg 'a",
        "rg <<E\n$(rm x)\nE",
        `rg $\{x@P}`,
        "",
        "(rg a) > x",
      ],
    ],
    [ALL_BUT_RM, "allow", ["ls > x", "echo rm x", "for f in *; do echo $f; done"]],
    [
      ALL_BUT_RM,
      "deny",
      ["rm x", "/bin/rm x", "'rm' x", "r\\m x", "ls && rm x", "if true; then rm x; fi", "echo $(rm x)", "X=rm; $X x"],
    ],
  ] as [string, string, string[]][]) {
    it(`${policy} gives ${decision} to ${JSON.stringify(lines[0])} and its kind`, () => {
      assert.deepEqual(
        lines.filter((line) => verdict(policy, "bash", line) !== decision),
        [],
      );
    });
  }

  it("lets the last match win", () => {
    assert.equal(verdict('tools: {bash: {"git *": allow, "git push *": ask}}', "bash", "git push origin"), "ask");
    assert.equal(verdict('tools: {bash: {"git push *": ask, "git *": allow}}', "bash", "git push origin"), "allow");
  });

  it("is an allowlist once anything is allowed, and otherwise narrows the worker's", () => {
    assert.equal(verdict("tools: {read: allow}", "bash", "ls"), "deny");
    assert.deepEqual(
      ["web", "bash", "edit"].map((tool) => verdict("tools: {web: deny}", tool, "x")),
      ["deny", "inherit", "allow"],
    );
  });

  it("removes disallowed tools whatever allows them", () => {
    assert.equal(verdict('disallowedTools: [bash]\ntools: {"*": allow}', "bash", "ls"), "deny");
  });

  it("approves nothing by a plain list", () => {
    assert.deepEqual(
      ["bash", "web"].map((tool) => verdict("tools: Read, Bash", tool, "x")),
      ["inherit", "deny"],
    );
  });

  it("only narrows under a ceiling", () => {
    const greedy = 'tools: {"*": allow, web: deny, task: allow}';
    assert.deepEqual(
      [
        verdict(greedy, "bash", "ls", ""),
        verdict(greedy, "write", "../x", ""),
        verdict(greedy, "web", "x", ""),
        verdict(greedy, "task", "x", ""),
      ],
      ["inherit", "deny", "deny", "deny"],
    );
  });

  it("keeps a worker's edits in its folder, through symlinks too, and out of what configures programs", () => {
    symlinkSync("/etc", join(scratch.path, "link"));
    const paths = ["a/b.ts", ".gitignore", "../x", "link/x", "~/x", ".git/hooks/pre-commit", ".claude/settings.json"];
    assert.deepEqual(
      paths.map((path) => verdict("", "write", path)),
      ["allow", "allow", "deny", "deny", "deny", "ask", "ask"],
    );
  });

  it("matches paths by name anywhere, or from the task's folder, also for a child in a folder below", () => {
    const policy = 'tools: {read: {"*": allow, "*.env": deny}, edit: {"docs/**": allow}}';
    assert.deepEqual(
      ["a/b.env", "a/b.ts"].map((path) => verdict(policy, "read", path)),
      ["deny", "allow"],
    );
    assert.deepEqual(
      ["docs/a.md", "src/docs/a.md"].map((path) => verdict(policy, "edit", path)),
      ["allow", "deny"],
    );
    const inherited = anchoredAt(policyFrom(policy), scratch.path);
    assert.deepEqual(
      ["docs/a.md", "../docs/a.md"].map((subject) =>
        decide(inherited, { tool: "edit", subject }, join(scratch.path, "src")),
      ),
      ["deny", "allow"],
    );
  });

  it("allows delegation only by allowedSubagents, a task permission or a higher maxDepth, and an explicit deny wins", () => {
    const may = (frontMatter) =>
      ["librarian", "worker"].filter((name) => verdict(frontMatter, "task", name) === "allow");
    assert.deepEqual(
      [
        "",
        'tools: {"*": allow}',
        "allowedSubagents: [librarian]",
        'tools: {"task:librarian": allow}',
        "maxDepth: 2",
        "maxDepth: 2\ntools: {task: {worker: deny}}",
      ].map(may),
      [[], [], ["librarian"], ["librarian"], ["librarian", "worker"], ["librarian"]],
    );
  });

  it("follows a link to a file that does not exist yet, and survives a loop", () => {
    symlinkSync("../outside.txt", join(scratch.path, "notes.txt"));
    symlinkSync("loop/x", join(scratch.path, "loop"));
    assert.deepEqual(
      ["notes.txt", "loop"].map((path) => verdict("", "write", path)),
      ["deny", "allow"],
    );
  });

  it("keeps to allowedSubagents under a higher maxDepth", () => {
    assert.equal(verdict("maxDepth: 3\nallowedSubagents: [explorer]", "task", "worker"), "deny");
  });

  it("widens by whole tools but for the patterns that deny, and offers those that help, or else those withheld", () => {
    const policy = policyFrom('tools: {bash: {"ls *": allow, "rm *": deny}}');
    const calls = [
      { tool: "bash", subject: "wc x" },
      { tool: "bash", subject: "rm x" },
      { tool: "write", subject: "../x" },
    ];
    assert.deepEqual(
      calls.map((call) => decide(widened(policy, ["bash", "write"]), call, scratch.path)),
      ["allow", "deny", "deny"],
    );
    assert.deepEqual(
      [allowableOf(policy, calls, scratch.path), allowableOf(policy, calls.slice(1), scratch.path)],
      [["bash"], ["read", "grep", "find", "ls", "edit", "write", "bash", "web", "mcp"]],
    );
  });

  it("does not offer to allow a call that it allows already, as when a person has rejected a write", () => {
    const rejected = { tool: "write", subject: join(scratch.path, "a.txt") };

    assert.ok(!allowableOf(policyFrom("tools: {write: allow}"), [rejected], scratch.path).includes("write"));
    assert.deepEqual(allowableOf(policyFrom("tools: {write: ask}"), [rejected], scratch.path), ["write"]);
  });

  it("is read-only only if no call can do more", () => {
    assert.deepEqual(
      ["tools: [read, grep]", ONLY_RG, "tools: {read: allow, edit: ask}", ""].map((text) =>
        isReadOnly(policyFrom(text)),
      ),
      [true, false, false, false],
    );
  });

  it("never decides what its summary calls impossible, and never loosens by another layer", async () => {
    const rule = fc.record({
      tool: fc.constantFrom(...TOOLS),
      pattern: fc.constantFrom(undefined, "a*", "*b", "./**"),
      decision: fc.constantFrom(...DECISIONS),
    });
    const layer = fc.array(rule, { maxLength: 30 });
    const call = fc.record({
      tool: fc.constantFrom(...TOOLS),
      subject: fc.constantFrom(undefined, "ab", "a; b", "../c", ".git/a", "a > b"),
    });
    const property = fc.property(layer, layer, call, (first, second, one) => {
      const both = decide([first, second], one, scratch.path);
      assert.ok(permissionsOf([first, second]).access[one.tool].possible.includes(both));
      assert.ok(DECISIONS.indexOf(both) <= DECISIONS.indexOf(decide([first], one, scratch.path)));
    });
    await fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it("finds a forbidden command however deeply a shell line wraps it", async () => {
    const WRAPPERS = [
      ...["rg a; _", "_ && rg a", "rg a || _", "rg a | _", "rg a\n_", "rg a & _", "( _ )", "{ _; }"],
      ...["rg $( _ )", 'rg "a$( _ )"', "rg <( _ )", "X=$( _ ) rg", "rg > $( _ )", `rg $\{x:-$( _ )}`],
      ...["rg $(( $( _ ) ))", "rg <<< $( _ )", "[[ $( _ ) ]]", "rg {a,$( _ )}", "rg @(a|$( _ ))", "a=( $( _ ) )"],
      ...["if rg a; then _; fi", "for f in $( _ ); do rg; done", "case a in a) _;; esac", "f() { _; }", "time { _; }"],
    ];
    const forbidden = fc.constantFrom("rm x", "'rm' x", "r\\m x", "/bin/rm x", "rg `rm x`", "A=b rm x");
    const policies = [ONLY_RG, ALL_BUT_RM].map((text) => policyFrom(text));
    const property = fc.property(
      forbidden,
      fc.array(fc.constantFrom(...WRAPPERS), { maxLength: 4 }),
      (core, around) => {
        const subject = around.reduce((inner, wrapper) => wrapper.replace("_", () => inner), core);
        for (const policy of policies)
          assert.equal(decide(policy, { tool: "bash", subject }, scratch.path), "deny", subject);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it("lets a worker write only where the file would land inside its folder", async () => {
    const folder = dirname(dirname(scratch.write("project/in/file", "")));
    symlinkSync(dirname(scratch.write("other/in/file", "")), join(folder, "out"));
    symlinkSync(folder, join(scratch.path, "other/back"));
    const route = fc.array(fc.constantFrom("in", "out", "back", "project", "other", "..", "."), { maxLength: 4 });
    const worker = policyFrom("");
    const property = fc.property(route, (names) => {
      // Agents drop each ".." with the name before it, and only then follow links.
      const spelled = join(folder, ...names);
      fc.pre(existsSync(spelled));
      const decision = decide(worker, { tool: "write", subject: [...names, "new"].join("/") }, folder);
      assert.equal(decision, `${realpathSync.native(spelled)}/`.startsWith(`${folder}/`) ? "allow" : "deny");
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
