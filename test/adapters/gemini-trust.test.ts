import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gemini } from "../../src/agents/gemini";
import { trust } from "../../src/agents/gemini/trust";
import { requireTrust } from "../../src/tasks/worktrees/trust";
import { scratchFolderPerTest } from "../support/scratch";

describe("the folders that Gemini CLI trusts", () => {
  const scratch = scratchFolderPerTest();
  const siteWith = (env = {}) => ({
    home: scratch.path,
    env: { GEMINI_CLI_SYSTEM_SETTINGS_PATH: join(scratch.path, "system.json"), ...env },
  });
  const list = (text: string) => scratch.write("trustedFolders.json", text);

  it("go by the longest entry, unless a setting or a variable says otherwise", () => {
    list('{ "/a": "TRUST_FOLDER", /* no */ "/a/b": "DO_NOT_TRUST", "/c/d": "TRUST_PARENT" }');
    const of = (site) => ["/a/x", "/a/b/x", "/c/x", "/ab"].map((folder) => trust.of(folder, site));

    assert.deepEqual(of(siteWith()), ["trusted", "refused", "trusted", "unknown"]);
    assert.deepEqual(new Set(of(siteWith({ GEMINI_CLI_TRUST_WORKSPACE: "true" }))), new Set(["trusted"]));
    assert.throws(
      () => requireTrust(gemini, siteWith(), { root: "/a/worktrees", folder: "/a/b" }),
      /set not to trust \/a\/b/,
    );
    scratch.write("settings.json", '{ "security": { "folderTrust": { "enabled": false } } }');
    assert.deepEqual(new Set(of(siteWith())), new Set(["trusted"]));
  });

  it("gain one entry and lose it again, and a file with a mistake is left as it is", () => {
    const text = '{\n  // Mine\n  "/a": "TRUST_FOLDER"\n}\n';
    const path = list(text);

    trust.set("/w", true, siteWith());
    assert.equal(trust.of("/w/new", siteWith()), "trusted");
    trust.set("/w", false, siteWith());
    assert.equal(readFileSync(path, "utf8"), text);

    list('{ "/a": ');
    assert.throws(
      () => trust.set("/w", true, siteWith()),
      /trustedFolders.json cannot be changed: it is not a JSON object/,
    );
    assert.equal(readFileSync(path, "utf8"), '{ "/a": ');
  });
});
