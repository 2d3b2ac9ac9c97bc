import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checksForHub } from "../../src/protocol/hosts/answers";
import { idOnHost, partsOfId } from "../../src/protocol/hosts/remote-ids";
import { hostsInSshConfig } from "../../src/protocol/hosts/ssh-config";
import { scratchFolderPerTest } from "../support/scratch";

describe("what a host sends", () => {
  const checks = checksForHub("far", (id) => idOnHost(id, "far"));
  const session = {
    id: "one",
    agent: "claude",
    title: "A title",
    cwd: "/a",
    state: "ready",
    updatedAt: new Date().toISOString(),
  };

  it("names only that host's own things, whatever it claims", () => {
    const owner = { kind: "handbell", description: "", keeper: idOnHost("abc", "other"), ancestors: [1] };
    const claimed = {
      ...session,
      host: "other",
      owner,
      lastSeenAt: "never",
      request: { id: "q1", summary: "", isWhole: true },
    };

    const checked = checks.result("session", claimed);

    assert.deepEqual(
      [checked.id, checked.owner.keeper, checked.request.id].map((id) => partsOfId(id).host),
      ["far", "far", "far"],
    );
    assert.deepEqual([checked.host, checked.owner.ancestors, checked.lastSeenAt], ["far", undefined, undefined]);
  });

  it("is refused with the field's name if it is malformed, and a state of a later version is unknown", () => {
    assert.throws(() => checks.result("session", { ...session, title: 7 }), /cannot read what far has sent \(title/);
    assert.equal(checks.result("session", { ...session, state: "dreaming" }).state, "unknown");
    assert.equal(checks.errorDetails({ session, alternatives: ["run-anything"] }), undefined);
  });

  it("cannot make the window look at files here, or ask it to approve checks", () => {
    for (const name of ["lookForProblems", "noteProblems", "checksAwaitApproval", "taskEnded", "constructor"])
      assert.equal(checks.notice(name, { root: "/", paths: ["/etc/passwd"] }), undefined, name);
  });
});

describe("the hosts of an SSH config", () => {
  const scratch = scratchFolderPerTest();

  it("are its names and those of what it includes, without patterns", () => {
    mkdirSync(join(scratch.path, ".ssh/more"), { recursive: true });
    const config =
      '\uFEFF# Mine\r\nInclude more/* config\r\nHost a b *.corp !c # d\r\n  HostName e\r\nhost="f"\r\nMatch host g\r\n';
    writeFileSync(join(scratch.path, ".ssh/config"), config);
    writeFileSync(join(scratch.path, ".ssh/more/work"), "Host h a\n");

    assert.deepEqual(hostsInSshConfig({ HOME: scratch.path }), ["a", "b", "f", "h"]);
  });
});
