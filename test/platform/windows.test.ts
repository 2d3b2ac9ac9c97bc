import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { EventEmitter } from "node:events";
import { join, win32 } from "node:path";
import { hookHandler } from "../../src/agents/claude/hook-handler";
import { programAt } from "../../src/agents/program";
import { batchFile, batchWord, requirePlainPath } from "../../src/platform/windows/batch";
import { despiteReaders } from "../../src/platform/windows/contention";
import { listenOnNewPipe, pipeNamedIn } from "../../src/platform/windows/pipes";
import { scratchFolderPerTest } from "../support/scratch";

describe("what Windows needs", () => {
  const scratch = scratchFolderPerTest();

  describe("a pipe's name", () => {
    const signpost = () => join(scratch.path, "run", "hub.json");
    const serve = async () => {
      let pipe: string;
      const server = await listenOnNewPipe(signpost(), async (address) => {
        pipe = address;
        return new EventEmitter();
      });
      return { pipe, close: () => server.emit("close") };
    };

    it("is known while its server listens, and never used again", async () => {
      const first = await serve();
      assert.equal(pipeNamedIn(signpost()), first.pipe);
      first.close();
      const meanwhile = [pipeNamedIn(signpost()), pipeNamedIn(signpost())];
      const second = await serve();
      assert.equal(pipeNamedIn(signpost()), second.pipe);
      second.close();

      assert.equal(new Set([first.pipe, ...meanwhile, second.pipe]).size, 4);
    });

    it("is not taken from a file that a dead server left", () => {
      const { pid } = spawnSync(process.execPath, ["--version"]);
      const left = scratch.write("run/hub.json", JSON.stringify({ pipe: "anyone's by now", pid }));
      assert.match(pipeNamedIn(left), /^\\\\\.\\pipe\\handbell-/);
    });
  });

  it("changes a batch file's code page only for letters that need it, and without reading its input", () => {
    assert.equal(batchFile([batchWord("C:\\100% sure\\a.exe")]), '@echo off\r\n"C:\\100%% sure\\a.exe"\r\n');
    assert.match(batchFile([batchWord("C:\\Zoë\\a.exe")]), /chcp\.com" 65001 <nul >nul\r\n"C:\\Zoë/);
  });

  it("refuses a state folder whose path a shell would act on", () => {
    assert.doesNotThrow(() => requirePlainPath("C:\\Users\\Zoë O'Neil (work)\\.handbell"));
    assert.throws(() => requirePlainPath("C:\\Users\\R&D\\.handbell"), /the "&" in it\. Set HANDBELL_HOME/);
  });

  it("tries a rename again while the file is in use, but only there, and not for ever", () => {
    const attemptsAt = (platform: NodeJS.Platform, codes: string[]) => {
      const seen = [];
      const rename = () => {
        seen.push(codes.shift() ?? "done");
        if (seen.at(-1) !== "done") throw Object.assign(new Error("No"), { code: seen.at(-1) });
      };
      try {
        despiteReaders(rename, platform);
        return seen;
      } catch {
        return [...seen, "thrown"];
      }
    };
    assert.deepEqual(attemptsAt("win32", ["EPERM", "EBUSY"]), ["EPERM", "EBUSY", "done"]);
    assert.deepEqual(attemptsAt("win32", ["ENOSPC"]), ["ENOSPC", "thrown"]);
    assert.deepEqual(attemptsAt("linux", ["EPERM"]), ["EPERM", "thrown"]);
    assert.equal(attemptsAt("win32", Array(100).fill("EPERM")).at(-1), "thrown");
  });

  it("gives Claude a hook's program that Windows finds, and that a shell which is given no arguments does not", () => {
    const { command, args } = hookHandler({ program: "C:\\Windows\\System32\\cmd.exe", args: ["/d"] }, "win32");
    assert.deepEqual([win32.normalize(command), args], ["C:\\Windows\\System32\\cmd.exe", ["/d"]]);
    assert.match(command, /^\S+newer-claude-code #/);
  });

  it("runs what a shim would run, and no other batch file", () => {
    const shim = scratch.write("claude.cmd", '@ECHO off\r\nCALL :find_dp0\r\n"%dp0%\\claude.exe"   %*\r\n');
    assert.equal(programAt(shim, {}).executable, join(scratch.path, "claude.exe"));
    assert.throws(() => programAt(scratch.write("own.bat", "claude %*"), {}), /not an npm shim/);
  });
});
